#pragma once

#include <cstddef>

namespace hotconf::http {

// One listener's part of the descriptors that all of the process's listeners may use together. The
// parts are equal and are never lent, so no listener's clients can shut out another's. Any thread.
class DescriptorShare {
 public:
  DescriptorShare();
  DescriptorShare(const DescriptorShare&) = delete;
  DescriptorShare& operator=(const DescriptorShare&) = delete;
  ~DescriptorShare();

  // By the limit on open files and the number of shares, as they are now.
  size_t size() const;
};

}  // namespace hotconf::http
