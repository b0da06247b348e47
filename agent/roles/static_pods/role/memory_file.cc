#include "agent/roles/static_pods/role/memory_file.h"

#include "agent/roles/static_pods/role/folders.h"

namespace hotconf::staticpods {

Result<LeaseMemory> MemoryFile::Load() const {
  const Result<Manifest> text = ReadManifest(path);
  if (!text.ok()) return text.error();
  if (!text->has_value()) return LeaseMemory();
  Result<LeaseMemory> memory = LeaseMemory::Decode(**text, lease);
  if (!memory.ok()) return memory.error().In(path.native());
  return memory;
}

Result<void> MemoryFile::Save(const LeaseMemory& memory) const {
  return WriteManifest(path, memory.Encode(lease));
}

}  // namespace hotconf::staticpods
