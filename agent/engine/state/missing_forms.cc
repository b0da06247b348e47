#include "agent/engine/state/missing_forms.h"

#include <memory>

#include "agent/engine/state/saved_state.h"
#include "config/value_type.h"

namespace hotconf {
namespace {

EntryPtr WithMissingForm(const EntryPtr& saved, const CurrentReaders& current) {
  if (saved->form.is_parsed() || IsUnsaved(*saved)) return saved;
  const Entry* now = current.SuccessorOf(*saved);
  if (now == nullptr || !now->form.is_parsed()) return saved;
  const bool alike = FormStamp(*saved->bytes, Form(now->form.kind())).empty();
  auto placed = std::make_shared<Entry>(*saved);
  placed->form = now->hash == saved->hash
                     ? now->form
                     : Form(alike ? now->form.kind() : Form::Kind::kText, now->form.dots());
  return placed;
}

}  // namespace

void RecoverForm(Value& value) {
  value.form = FormInForce(value, {}, value.type != ValueType::kText);
  if (IsDocument(value.type) || !value.entry || IsUnsaved(*value.entry)) return;
  const Result<TypedText> typed = ParseAs(value.type, value.entry->bytes);
  if (typed.ok() && *typed->canonical == value.text()) value.spelling = typed->spelling;
}

LayerPtr WithMissingForms(const LayerPtr& saved, const CurrentReaders& current) {
  auto placed = std::make_shared<Layer>(*saved);
  for (EntryPtr& entry : placed->entries) entry = WithMissingForm(entry, current);
  return placed->entries == saved->entries ? saved : placed;
}

}  // namespace hotconf
