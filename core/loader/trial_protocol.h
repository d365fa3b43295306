/* What passes between the core and tenon-trial, the program that loads a plugin before the host
 * risks it. Its argument is the plugin's path. Once the load has returned, well or not, it writes
 * to this descriptor the path of each file that it has mapped, one to a line, padded with NULs to
 * the answer's size. */
#ifndef TENON_CORE_LOADER_TRIAL_PROTOCOL_H
#define TENON_CORE_LOADER_TRIAL_PROTOCOL_H

enum { TN_TRIAL_ANSWER_FD = 3, TN_TRIAL_ANSWER_BYTES = 65536 };

#endif
