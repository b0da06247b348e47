#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "agent/child/supervisor.h"
#include "agent/roles/outputs/delivery/delivery.h"
#include "agent/roles/outputs/role/content.h"

namespace hotconf::outputs {

// Joins one delivery to the program that `hotconf exec` runs. Loop thread only.
class ChildLink {
 public:
  // `tell` applies an event to `delivery` at once. All must outlive the link.
  ChildLink(child::Supervisor& program, const Settings& settings,
            const delivery::Delivery& delivery, std::function<void(delivery::Event)> tell);
  ChildLink(const ChildLink&) = delete;
  ChildLink& operator=(const ChildLink&) = delete;
  ~ChildLink() { program_.Reconsider(); }

  // What the program reads is being replaced. It is not started meanwhile.
  void NoteChange(delivery::Purpose purpose = delivery::Purpose::kDeliver);
  // Whether the program was started after that, and so needs no signal or restart.
  bool ProgramIsCurrent() const;
  // Keeps the program from starting, since other content is about to be offered.
  void ExpectOffer(bool expected) { offer_expected_ = expected; }

  // For the output of variables: does a job that would work on a folder.
  delivery::Finished::Result Place(const delivery::Job& job, const ContentPtr& content);

 private:
  child::Inputs inputs() const;
  bool OnDeath(const std::string& how);
  void OnLastDeath();

  child::Supervisor& program_;
  const Settings& settings_;
  const delivery::Delivery& delivery_;
  const std::function<void(delivery::Event)> tell_;
  const std::shared_ptr<const child::Supplier> supplier_;
  uint64_t changed_at_;  // The program's count of starts at the last change.
  // The same, if that replaced content whose trial had not ended. Otherwise 0.
  uint64_t overtaken_at_ = 0;
  bool offer_expected_ = false;
  std::string placed_;  // The digest of the variables.
};

}  // namespace hotconf::outputs
