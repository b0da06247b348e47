#include "agent/cli/commands/program.h"

// Debian's libcurl loads GnuTLS for LDAP and RTMP, which hotconf never speaks. This is GnuTLS's own
// switch for not starting until it is asked to, which leaves a megabyte of it out of memory.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" int _gnutls_global_init_skip() { return 1; }

int main(int argc, char** argv) { return hotconf::RunProgram(argc, argv, hotconf::AllFeatures()); }
