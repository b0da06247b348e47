#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/kube/blocking_connection.h"
#include "watchers/source/source.h"

namespace hotconf {

// A source that has had its one look.
struct Loan {
  std::string place;
  std::unique_ptr<kube::BlockingConnection> connection;
  std::unique_ptr<Source> source;

  // Revokes what was issued for it, and warns of what cannot be. Blocks.
  void GiveBack() const;
};

// The secrets that were issued for one command. They work until this is destroyed, which blocks.
class Loans {
 public:
  Loans() = default;
  Loans(const Loans&) = delete;
  Loans& operator=(const Loans&) = delete;
  ~Loans();

  void Add(Loan loan);
  // They have been handed on, so they are left to expire. Says so.
  void Keep();

 private:
  std::vector<Loan> loans_;
};

}  // namespace hotconf
