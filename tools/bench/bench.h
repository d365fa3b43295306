#ifndef TENON_BENCH_H
#define TENON_BENCH_H

/* `tenon bench`. argv[0] is the subcommand; returns the exit code. */
int bench_main(int argc, char **argv);

#endif
