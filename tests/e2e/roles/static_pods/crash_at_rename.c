// For LD_PRELOAD. Counts the moments just before and just after each rename of a path that holds
// $CRASH_PATH, and ends the process with SIGKILL at moment number $CRASH_AT.
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static atomic_int moments;

static void Moment(const char* path) {
  if (strstr(path, getenv("CRASH_PATH")) && ++moments == atoi(getenv("CRASH_AT"))) raise(SIGKILL);
}

int rename(const char* from, const char* to) {
  Moment(to);
  const int result = renameat(AT_FDCWD, from, AT_FDCWD, to);
  Moment(to);
  return result;
}
