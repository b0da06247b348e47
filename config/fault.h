// Errors about entries. Each names its origin twice: as text for people, and as a value for code.
#pragma once

#include <memory>
#include <string>

#include "base/core/result.h"
#include "config/snapshot.h"

namespace hotconf {

// `message` must quote no secret, and only the fault of a Value may quote its text at all. A fault
// of a default is the schema's.
Error FaultIn(const Entry& entry, std::string message);
Error FaultIn(const Value& value, std::string message);
Error FaultInSchema(std::string key, std::string message);

// Adds `inside`, whose keys are paths and whose lines count within `value`'s text, to `errors` as
// faults of that entry. For a secret, drops the messages, which may quote it.
void ReportInEntry(const Value& value, const Errors& inside, Errors& errors);

// The origin of an error whose message may quote what not everyone may read.
std::shared_ptr<const Origin> AsQuoted(Origin origin);
// For the log, Events and TCP: without a message that may quote what not everyone may read.
Error ForAnyone(Error error);
Errors ForAnyone(Errors errors);

// Whether it is a fault of that object, in any version, as that very source reads it.
bool IsFaultOf(const Error& error, const Origin& origin);
bool IsFaultOfSchema(const Error& error);

}  // namespace hotconf
