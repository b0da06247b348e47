#include "config/gunzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <limits>
#include <memory>

#include "base/core/text.h"
#include "base/document/limits.h"

namespace hotconf {
namespace {

Error CorruptGzip(std::string_view cause) {
  return {"is not valid gzip (" + std::string(cause) + "); pack it again, or drop the .gz suffix"};
}

}  // namespace

std::optional<std::string_view> WithoutGzipSuffix(std::string_view name) {
  constexpr std::string_view kSuffix = ".gz";
  if (name.size() <= kSuffix.size()) return std::nullopt;
  const std::string_view stem = name.substr(0, name.size() - kSuffix.size());
  if (stem.ends_with('/') || !EqualsIgnoringCase(name.substr(stem.size()), kSuffix)) {
    return std::nullopt;
  }
  return stem;
}

Result<std::string> Gunzip(std::string_view packed, size_t max_bytes) {
  if (packed.size() > std::numeric_limits<uInt>::max()) return CorruptGzip("over 4 GiB");
  constexpr int kGzipFramingOnly = 16 + MAX_WBITS;
  z_stream stream{};
  if (inflateInit2(&stream, kGzipFramingOnly) != Z_OK) return Error{"out of memory for gunzip"};
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> cleanup(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream.avail_in = static_cast<uInt>(packed.size());

  std::string bytes;
  std::array<char, 32 * kKiB> chunk;
  while (true) {
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = chunk.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    const size_t count = chunk.size() - stream.avail_out;
    if (bytes.size() + count > max_bytes) {
      return OverLimit("unpacks to more bytes", "unpackedBytes", max_bytes);
    }
    bytes.append(chunk.data(), count);
    if (status == Z_STREAM_END) {
      if (stream.avail_in == 0) return bytes;
      inflateReset(&stream);
    } else if (status != Z_OK) {
      return CorruptGzip(stream.msg != nullptr ? stream.msg : "cut short");
    }
  }
}

}  // namespace hotconf
