// States as an engine would hand them in to be saved.
#pragma once

#include <map>
#include <memory>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "agent/engine/state/saved_state.h"
#include "config/verdict.h"

namespace hotconf::test {

inline LayerPtr YamlLayer(std::string text, const Layer* previous = nullptr) {
  return BuildLayer({.id = {.name = "app.yaml"}, .document = MakeBytes(std::move(text))},
                    {.source = "file"}, {}, {}, previous);
}

// One file with `size` keys and as many ConfigMaps with one each, edited at random.
class EditedState {
 public:
  EditedState(size_t size, uint64_t seed) : size_(size), random_(seed) {
    for (size_t i = 0; i < size; ++i) {
      keys_[std::to_string(i)] = "0";
      SetConfigMap(std::to_string(i), "0");
    }
    Judge();
  }

  const SavedState& state() const { return state_; }
  const RulesPtr& rules() const { return rules_; }

  // Sets, adds or removes one key or ConfigMap. Some texts are too long to be inline.
  void Edit() {
    const std::string name = std::to_string(random_() % (size_ + size_ / 4));
    const std::string text = std::to_string(state_.generation) + std::string(random_() % 2000, 'x');
    const uint64_t kind = random_() % 6;
    if (kind == 0) config_maps_.erase(name);
    if (kind == 1) keys_.erase(name);
    if (kind == 2) keys_[name] = text;
    if (kind > 2) SetConfigMap(name, text);
    Judge();
  }

  void SetConfigMap(const std::string& name, const std::string& text) {
    config_maps_[name] = BuildLayer(
        {.id = {kConfigMapKind, "ns", name}, .entries = {{"map" + name, MakeBytes(text)}}},
        {.source = "maps"}, {}, {});
  }

  void RewriteFile() {
    for (auto& [key, text] : keys_) text = std::to_string(state_.generation);
    Judge();
  }

  void Judge() {
    std::string text;
    for (const auto& [key, value] : keys_) text += ",\"key" + key + "\": \"" + value + '"';
    file_ = YamlLayer("{\"first\": 1" + text + "}", file_.get());
    std::vector<LayerPtr> maps;
    std::vector<Candidate> candidates = {{file_}};
    for (const auto& [name, layer] : config_maps_) {
      candidates.push_back({layer});
      maps.push_back(layer);
    }
    state_.last_good = {{"file", std::vector{file_}}};
    if (!maps.empty()) state_.last_good["maps"] = maps;
    snapshot_ = Decide(rules_, candidates, snapshot_.get()).snapshot;
    Attempt attempt{.generation = ++state_.generation};
    if (state_.generation > 1) attempt.changes = Changes(state_.values, snapshot_->values);
    state_.history.Add(std::move(attempt), {.attempts = 3});
    state_.values = snapshot_->values;
  }

 private:
  const size_t size_;
  std::mt19937_64 random_;
  const RulesPtr rules_ = std::make_shared<const Rules>();
  std::map<std::string, std::string> keys_;
  std::map<std::string, LayerPtr> config_maps_;
  LayerPtr file_;
  SnapshotPtr snapshot_;
  SavedState state_;
};

// All its texts, for comparing one that was read with one that was saved.
inline std::string TextsIn(const SavedState& state) {
  std::string texts = std::to_string(state.generation);
  const auto add = [&texts](const ValuePtr& value) {
    texts += value ? " " + value->key + "=" + value->text() : " none";
  };
  for (const ValuePtr& value : state.values) add(value);
  for (const auto& [source, layers] : state.last_good) {
    for (const LayerPtr& layer : layers) {
      texts += "\n" + layer->origin->object.ToString();
      for (const EntryPtr& entry : layer->entries) texts += " " + entry->key + "=" + *entry->bytes;
    }
  }
  for (const AttemptPtr& attempt : state.history.attempts()) {
    texts += "\n" + std::to_string(attempt->generation);
    for (const Change& change : attempt->changes) {
      add(change.before);
      add(change.after);
    }
  }
  return texts;
}

}  // namespace hotconf::test
