#include "agent/cli/gather/loans.h"

#include <utility>

#include "agent/role/command.h"

namespace hotconf {

void Loan::GiveBack() const {
  Loop& loop = connection->loop();
  source->GiveBack([&](const Result<void>& given) {
    if (!given.ok()) PrintWarnings({given.error().In(place)});
    loop.Stop();
  });
  loop.Run();
}

Loans::~Loans() {
  for (const Loan& loan : loans_) loan.GiveBack();
}

void Loans::Add(Loan loan) { loans_.push_back(std::move(loan)); }

void Loans::Keep() {
  for (const Loan& loan : std::exchange(loans_, {})) {
    PrintWarnings({Error{"what was issued for these files is not renewed"}.In(loan.place)});
  }
}

}  // namespace hotconf
