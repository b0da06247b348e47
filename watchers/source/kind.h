// What a kind of source is to the rest of the program. The kinds.cc of each folder NAME beside this
// one defines `std::vector<SourceKind> hotconf::NAME_watcher::Kinds()`.
#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/document/limits.h"
#include "base/document/reader.h"
#include "base/loop/loop.h"
#include "watchers/source/source.h"
#include "watchers/source/superseded.h"

namespace hotconf {

namespace kube {
class Client;  // base/kube/client.h
class Rights;  // base/kube/rights.h
}  // namespace kube
namespace net {
class HttpClient;  // base/http_client/http_client.h
}

// What sources reach the outside world through. It all must outlive them.
struct Connections {
  Loop& loop;
  net::HttpClient& http;
  kube::Client* kube = nullptr;
  // May be null. A source calls it at any time, also as it is destroyed.
  std::function<void(std::unique_ptr<Superseded>)> hand_over;
};

// Where one source reads from, with the options that only its kind has. Immutable; any thread.
class Location {
 public:
  // What Describe() leaves out, though it decides which content this is.
  struct Address {
    std::string ns;    // The one namespace that its objects are in, if so.
    std::string rest;  // May hold credentials: never shown, and stored only as a keyed hash.
    // Of a cluster: an address that has any of these too is of the same one. As secret as `rest`.
    std::vector<std::string> members;

    bool SameAs(const Address& other) const {
      return (ns == other.ns && rest == other.rest) ||
             std::ranges::find_first_of(members, other.members) != members.end();
    }
  };

  virtual ~Location() = default;

  // Without credentials: "configMap team/app". Saved state is found by it, so it must stay the same
  // from release to release.
  virtual std::string Describe() const = 0;
  // The same holds of this. Loop thread only.
  virtual Address Resolve(const Connections& /*connections*/) const { return {}; }
  virtual std::unique_ptr<Source> Open(const Connections& connections, const Limits& limits,
                                       Source::OnChange on_change) const = 0;
  // What the API server must allow for Open() to work. `hotconf rbac` prints it.
  virtual void AddRights(kube::Rights& /*rights*/) const {}
  virtual bool SameAs(const Location& other) const = 0;
  // It is a store or a URL, whose server may answer with nothing by accident.
  virtual bool served() const { return false; }
};

// Owns a Location, and compares by what that says.
class LocationPtr {
 public:
  LocationPtr() = default;
  template <typename T>
  LocationPtr(std::shared_ptr<T> location) : location_(std::move(location)) {}

  const Location* get() const { return location_.get(); }
  const Location* operator->() const { return get(); }
  bool operator==(const LocationPtr& other) const {
    return location_ && other.location_ ? location_->SameAs(*other.location_)
                                        : get() == other.get();
  }

 private:
  std::shared_ptr<const Location> location_;
};

// The base of a kind's Location. `Options` is a struct of that kind's own, with ==.
template <typename Options>
class LocationWith : public Location {
 public:
  explicit LocationWith(Options options) : options_(std::move(options)) {}

  // Null if `location` is, or if it has other options.
  static const Options* OptionsOf(const Location* location) {
    const auto* typed = dynamic_cast<const LocationWith*>(location);
    return typed != nullptr ? &typed->options_ : nullptr;
  }

  bool SameAs(const Location& other) const final {
    const Options* others = OptionsOf(&other);
    return others != nullptr && *others == options_;
  }

 protected:
  const Options options_;
};

struct SourceKind {
  ObjectKind kind;  // Its name is the key that makes a source one of this kind.
  std::vector<std::string_view> options;  // The other keys that only such a source has.
  // Reads those keys of one item of `sources`, and reports mistakes through it. Never null.
  LocationPtr (*read)(const Reader& source, const std::filesystem::path& base);
};

}  // namespace hotconf
