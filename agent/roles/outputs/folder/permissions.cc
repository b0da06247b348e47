#include "agent/roles/outputs/folder/permissions.h"

#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace hotconf::folder {
namespace {

// To give a file away and still set its mode, it takes both.
bool MayGiveAway() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  constexpr uint32_t kNeeded = CAP_TO_MASK(CAP_CHOWN) | CAP_TO_MASK(CAP_FOWNER);
  return syscall(SYS_capget, &header, sets.data()) == 0 && (sets[0].effective & kNeeded) == kNeeded;
}

bool MayUseGroup(gid_t group) {
  return group == getegid() || group_member(group) != 0 || MayGiveAway();
}

}  // namespace

void SettlePermissions(File& file, const Access& access, const Permissions* inherited) {
  // The group that alone may have the group's bits, unless everyone has them.
  std::optional<gid_t> meant = file.group;
  if (inherited != nullptr) {
    file.owner = inherited->owner;
    if (file.inheritable != 0) file.mode = (inherited->mode & file.inheritable) | S_IRUSR;
    if (!meant && file.inheritable != 0 && !access.group) meant = inherited->group;
    if (!file.group) file.group = inherited->group;
  }
  if (file.owner && *file.owner != geteuid() && !MayGiveAway()) file.owner.reset();
  if (file.group && !MayUseGroup(*file.group)) file.group.reset();
  if (access.owner) file.owner = access.owner;
  if (access.group) file.group = access.group;
  if (meant && file.group != meant && (file.mode & S_IROTH) == 0) file.mode &= ~S_IRWXG;
}

}  // namespace hotconf::folder
