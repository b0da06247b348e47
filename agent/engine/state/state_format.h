// A SavedState as an index and the blobs that it names. docs/state.md describes the format.
//
// Long lists are stored in parts, and a part whose items are the very same as at the last save is
// not encoded again. So a save costs about what has changed, and no tree of the whole is ever made.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "agent/engine/state/blob_folder.h"
#include "agent/engine/state/saved_state.h"
#include "config/verdict.h"

namespace hotconf {

inline constexpr std::string_view kStandInPrefix = "hmac:";

// What decides which secrets are left out.
struct SecretsPolicy {
  RulesPtr rules;
  bool persist = false;
  std::string hash_key;

  bool operator==(const SecretsPolicy&) const = default;
};

struct StatePart;

struct EncodedState {
  std::string index;  // state.json
  SecretsPolicy policy;
  std::shared_ptr<const StatePart> root;  // Has a claim on each blob that the index needs.
};

// `name` is the SHA-256 of `bytes`.
using BlobWriter = std::function<BlobClaim(const std::string& name, std::string_view bytes)>;
// The result is the same with any `earlier`, or with null; but `write_blob` is not called for the
// parts that are taken from it.
EncodedState EncodeState(const SavedState& state, const SecretsPolicy& policy,
                         const BlobWriter& write_blob, const EncodedState* earlier = nullptr);

using BlobReader = std::function<Result<std::string>(const std::string& name)>;
// Reads versions 1 and 2. Fails on any other, on any damage, and on a blob that `read_blob` does
// not give.
Result<SavedState> DecodeState(std::string_view index, const BlobReader& read_blob);

}  // namespace hotconf
