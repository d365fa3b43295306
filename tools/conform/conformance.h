/* The conformance kit. docs/conformance.md describes it; its folders depend on each other so:
 *
 *   cases     what a case is, its data, and the error bounds of sums
 *   ops       for each op, the naive reference and the list of cases
 *   contract  checks that load a plugin directly, as a host of their own
 *   worker    all that runs in the child process, and so all that touches a device
 *   run       the parent: options, scheduling, shrinking
 *   report    results, and their four forms */
#ifndef TENON_CONFORMANCE_H
#define TENON_CONFORMANCE_H

/* `tenon conform`. argv[0] is the subcommand; the result is the exit code. */
int conform_main(int argc, char **argv);

#endif
