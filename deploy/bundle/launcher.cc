// The bundle's bin/hotconf. A dynamic program must name its loader by an absolute path, so this
// static one finds the bundle and starts the loader that is in it. It leaves the environment alone:
// the checks and hooks that hotconf runs use their own libraries.
#include <sys/auxv.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace {

constexpr int kCannotRun = 127;  // As a shell has it.

// The folder above the one that holds this program, found without /proc.
std::string BundleRoot() {
  std::array<char, PATH_MAX> path{};
  if (realpath(reinterpret_cast<const char*>(getauxval(AT_EXECFN)), path.data()) == nullptr) {
    std::perror("hotconf: cannot find its bundle");
    std::exit(kCannotRun);
  }
  const std::string self = path.data();
  return self.substr(0, self.rfind('/', self.rfind('/') - 1));
}

}  // namespace

int main(int argc, char** argv) {
  const std::string lib = BundleRoot() + "/lib/hotconf";
  // The kernel names a process after the file that it runs, so the loader has the program's name.
  const std::string loader = lib + "/hotconf";
  const std::string program = lib + "/hotconf.bin";
  // $ORIGIN is the program's folder. Spelt out, a colon in that path would split it.
  std::vector<const char*> words = {argv[0],   "--inhibit-cache", "--library-path", "$ORIGIN",
                                    "--argv0", argv[0],           program.c_str()};
  words.insert(words.end(), argv + 1, argv + argc + 1);
  execv(loader.c_str(), const_cast<char* const*>(words.data()));
  std::perror(("hotconf: cannot run " + loader).c_str());
  return kCannotRun;
}
