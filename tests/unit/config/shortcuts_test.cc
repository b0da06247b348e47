// Each way of saving work in a verdict gives what the plain way does, on random input.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "base/core/hash.h"
#include "config/fault.h"
#include "config/key_claims.h"
#include "config/lookalikes.h"
#include "config/verdict.h"
#include "layers.h"

namespace hotconf::test {
namespace {

class Shortcuts : public testing::Test {
 protected:
  static RulesPtr RulesFor(std::string_view schema) {
    Errors errors;
    return std::make_shared<const Rules>(Rules{ParseSchema(schema, errors)});
  }

  std::string Word(std::string_view letters, size_t longest) {
    std::string word(1 + random_() % longest, ' ');
    for (char& letter : word) letter = letters[random_() % letters.size()];
    return word;
  }

  // All that a verdict says.
  static std::string Account(const Verdict& verdict) {
    std::string account = ToString(verdict.errors) + ToString(verdict.warnings);
    if (!verdict.ok()) return account;
    for (const ValuePtr& value : AllValues(*verdict.snapshot)) {
      account += "\n" + value->key + "=" + value->text();
      if (value->entry) account += " line " + std::to_string(value->entry->line);
      for (const EntryPtr& entry : value->overridden) account += " over " + *entry->bytes;
    }
    return account + verdict.snapshot->digest;
  }

  // What is left when only those that a whole verdict blames are set aside, again and again.
  static std::vector<LayerPtr> IsolatedInRounds(const RulesPtr& rules,
                                                const std::vector<Candidate>& candidates) {
    std::vector<LayerPtr> proposed(candidates.size());
    std::ranges::transform(candidates, proposed.begin(), &Candidate::layer);
    while (true) {
      std::vector<LayerPtr> used = proposed;
      Errors outbid;
      SettleKeyClaims(candidates, used, outbid, outbid);
      std::vector<Candidate> plain(used.size());
      for (size_t i = 0; i < used.size(); ++i) plain[i].layer = used[i];
      const Errors errors = Decide(rules, plain).errors;
      const std::vector<LayerPtr> before = proposed;
      for (size_t i = 0; i < used.size(); ++i) {
        const auto blames = [&](const Error& error) { return IsFaultOf(error, *used[i]->origin); };
        if (!used[i] || !candidates[i].isolate || std::ranges::none_of(errors, blames)) continue;
        proposed[i] = used[i] == candidates[i].last_good ? nullptr : candidates[i].last_good;
      }
      if (proposed == before) return used;
    }
  }

  std::mt19937_64 random_{1};
};

TEST_F(Shortcuts, AVerdictAfterAnotherIsAsOneFromScratch) {
  const RulesPtr rules = RulesFor("keys: {a: {type: int32}, ab: {type: int32, default: 7}}");
  struct File {
    SourceObject object;
    LayerPtr layer;
  };
  std::vector<File> files;
  SnapshotPtr running;
  for (int step = 0; step < 400; ++step) {
    const size_t place = random_() % (files.size() + 1);
    const auto at = files.begin() + static_cast<ptrdiff_t>(place);
    if (place < files.size() && random_() % 8 < files.size() / 2) {
      files.erase(at);
    } else {
      if (place == files.size() || random_() % 3 == 0) {
        files.insert(at, {{.id = {.name = std::to_string(step) + ".yaml"}}});
      }
      std::string text;
      for (const std::string& key : std::set{Word("ab", 2), Word("ab", 2), Word("bc", 2)}) {
        text += key + (key[0] != 'a' && random_() % 4 == 0 ? ": {}" : ": " + Word("12", 1)) + "\n";
      }
      File& file = files[place];
      file.object.document = MakeBytes(text);
      file.layer = BuildLayer(file.object, {}, rules->schema, {}, file.layer.get());
    }
    if (step % 10 == 0) std::ranges::shuffle(files, random_);
    std::vector<Candidate> kept;
    std::vector<Candidate> fresh;
    for (const File& file : files) {
      kept.push_back({file.layer});
      fresh.push_back({BuildLayer(file.object, {}, rules->schema, {})});
    }
    const Verdict verdict = Decide(rules, kept, running.get());
    ASSERT_TRUE(verdict.ok()) << ToString(verdict.errors);
    ASSERT_EQ(Account(verdict), Account(Decide(rules, fresh))) << step;
    running = verdict.snapshot;
  }
}

TEST_F(Shortcuts, AKeyThatHasNotChangedIsQuestionedOnceItsLookalikeHasGone) {
  const RulesPtr rules = RulesFor("keys: {timeout: {type: int32}}");
  const auto file = [&rules](const std::string& name, const std::string& text) {
    const SourceObject object{.id = {.name = name}, .document = MakeBytes(text)};
    return Candidate{BuildLayer(object, {}, rules->schema, {})};
  };
  const Candidate slip = file("a.yaml", "timeot: 1\nother: 1");
  const Verdict first = Decide(rules, {slip, file("b.yaml", "timeout: 2")});
  ASSERT_EQ(ToString(first.warnings), "");
  const Verdict second = Decide(rules, {slip}, first.snapshot.get());
  ASSERT_EQ(second.warnings.size(), 1);
  EXPECT_EQ(second.warnings.front().key, "timeot");
}

TEST_F(Shortcuts, SettingManyAsideAtOnceLeavesTheSameInForce) {
  const RulesPtr rules = RulesFor("patterns: {'*': {type: int32}}");
  for (int round = 0; round < 600; ++round) {
    std::vector<Candidate> candidates;
    const bool guarded = round % 2 == 0;
    for (int i = 0; i < 7; ++i) {
      const std::string keys = guarded ? Word("jk", 1) : Word("jkl", 2);
      const std::string ns = Word("abc", 1);
      const auto layer = [&] {
        SourceObject object{.id = {kConfigMapKind, ns, std::to_string(i)}};
        for (const char key : std::set(keys.begin(), keys.end())) {
          object.entries.push_back({{key}, MakeBytes(Word("1xx", 1))});
        }
        return LayerOf(object, {.source = "all"});
      };
      Candidate& candidate = candidates.emplace_back(Candidate{layer(), random_() % 10 > 0});
      if (!guarded && random_() % 4 == 0) candidate.last_good = layer();
      if (guarded) candidate.created = WallTime(std::chrono::seconds(random_() % 5));
    }
    const Verdict verdict = Decide(rules, candidates);
    ASSERT_EQ(verdict.used, IsolatedInRounds(rules, candidates)) << round;
  }
}

TEST_F(Shortcuts, ManyObjectsWithOneInvalidKeyTakeTwoRounds) {
  int rounds = 0;
  Rules rules = *RulesFor("keys: {k: {type: int32}}");
  rules.compilers.push_back({.compile = [&rounds](const Snapshot&, const Limits&, Findings&) {
    ++rounds;
    return nullptr;
  }});
  for (const bool guarded : {false, true}) {
    std::vector<Candidate> candidates;
    for (int i = 0; i < 50; ++i) {
      SourceObject object = ConfigMap("a", {{"k", "x"}});
      object.id.ns = std::to_string(i);
      candidates.push_back({LayerOf(object), true});
      if (guarded) candidates.back().created = WallTime();
    }
    rounds = 0;
    EXPECT_EQ(Decide(std::make_shared<const Rules>(rules), candidates).isolated.size(), 50);
    EXPECT_EQ(rounds, 2);
  }
}

TEST_F(Shortcuts, TheIndexOfLookalikesFindsWhatAWalkDoes) {
  std::set<std::string> names;
  while (names.size() < 200) names.insert(Word("aaabbB1._", 11));
  const Lookalikes index({names.begin(), names.end()});
  size_t found = 0;
  for (int round = 0; round < 500; ++round) {
    const std::string key = Word("aaabbB1._", 11);
    std::vector<std::string_view> walked;
    for (const std::string& name : names) {
      if (IsBelow(key, name) || IsBelow(name, key) || IsNearMiss(key, name)) {
        walked.emplace_back(name);
      }
    }
    ASSERT_EQ(index.Of(key), walked) << key;
    found += walked.size();
  }
  EXPECT_GT(found, 500);
}

TEST_F(Shortcuts, ADigestIsTheHashOfItsFieldsWithTheirLengths) {
  Digest digest;
  std::string fields;
  for (int round = 0; round < 100; ++round) {
    const std::string field = Word("ab", round % 10 == 0 ? 10'000 : 50);
    digest.Add(field).Add(Hash::Of(field)).Add("");
    fields += std::to_string(field.size()) + ":" + field + "64:" + Sha256(field) + "0:";
    ASSERT_EQ(digest.Finish(), "sha256:" + Sha256(fields));
  }
}

}  // namespace
}  // namespace hotconf::test
