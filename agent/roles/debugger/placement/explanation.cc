// The reply is written straight as text. As a tree it would take several times the memory, which
// for thousands of clusters no longer fits in the CPU's caches.
#include "agent/roles/debugger/placement/explanation.h"

#include <span>
#include <utility>

#include "agent/roles/debugger/placement/placement.h"
#include "base/core/json.h"
#include "base/core/json_string.h"

namespace hotconf::placement {
namespace {

class ReplyWriter {
 public:
  explicit ReplyWriter(const Explanation& explanation) : explanation_(explanation) {
    constexpr size_t kUsualBytesPerCluster = 256;
    text_.reserve(explanation.candidates.size() * kUsualBytesPerCluster);
  }

  std::string Write(const Placement& placement) && {
    Put(R"({"placement":)", placement.echo);
    Member("filteredPipelineResults", explanation_.filters, &ReplyWriter::Filter);
    Member("prioritizeResults", explanation_.prioritizers, &ReplyWriter::Prioritizer);
    Member("aggregatedScores", explanation_.ranking, &ReplyWriter::Total);
    Member("rejectedClusters", explanation_.rejections, &ReplyWriter::Rejected);
    Member("selectedClusters", std::span(explanation_.ranking).first(explanation_.selected),
           &ReplyWriter::Name);
    if (explanation_.unscheduled > 0) {
      Put(R"(,"unscheduled":)", std::to_string(explanation_.unscheduled));
    }
    if (const auto& fault = explanation_.misconfigured) {
      Put(R"(,"error":)", DumpJson(fault->message));
    }
    Member("warnings", explanation_.warnings, &ReplyWriter::Warning);
    Put("}");
    return std::move(text_);
  }

 private:
  template <typename... Pieces>
  void Put(const Pieces&... pieces) {
    (text_.append(std::string_view(pieces)), ...);
  }

  template <typename Items, typename WriteItem>
  void List(const Items& items, WriteItem write) {
    Put("[");
    for (const auto& item : items) {
      if (&item != items.data()) Put(",");
      (this->*write)(item);
    }
    Put("]");
  }

  template <typename Items, typename WriteItem>
  void Member(std::string_view key, const Items& items, WriteItem write) {
    if (items.empty()) return;
    Put(",\"", key, "\":");
    List(items, write);
  }

  void Text(const std::string& text) { AppendJsonString(text_, text); }
  void Name(const RankedCluster& ranked) { Text(explanation_.NameOf(ranked)); }

  void Filter(const FilterResult& filter) {
    Put(R"({"name":")", filter.name, R"(","filteredClusters":)");
    if (&filter == &explanation_.filters.back() && !explanation_.misconfigured) {
      List(explanation_.ranking, &ReplyWriter::Name);
    } else {
      List(filter.passed, &ReplyWriter::Text);
    }
    Put("}");
  }

  void Prioritizer(const PrioritizerResult& prioritizer) {
    Put(R"({"name":)", DumpJson(prioritizer.name), R"(,"weight":)",
        std::to_string(prioritizer.weight), R"(,"scores":{)");
    std::string_view comma;
    for (size_t i = 0; i < prioritizer.scores.size(); ++i) {
      if (const auto& score = prioritizer.scores[i]) {
        Put(std::exchange(comma, ","));
        Text(explanation_.filters.back().passed[i]);
        Put(":", std::to_string(*score));
      }
    }
    Put("}}");
  }

  void Total(const RankedCluster& ranked) {
    Put(R"({"clusterName":)");
    Name(ranked);
    Put(R"(,"score":)", std::to_string(ranked.total), "}");
  }

  void Rejected(const Rejection& rejection) {
    Put(R"({"clusterName":)");
    Text(rejection.cluster);
    Put(R"(,"stage":")", rejection.stage, R"(","reason":)");
    Text(rejection.reason);
    Put("}");
  }

  void Warning(const Error& warning) {
    Text(Error{.message = warning.message, .key = warning.key}.ToString());
  }

  const Explanation& explanation_;
  std::string text_;
};

}  // namespace

std::string ToReply(const Placement& placement, const Explanation& explanation) {
  return ReplyWriter(explanation).Write(placement);
}

}  // namespace hotconf::placement
