#pragma once

#include <optional>
#include <string>

namespace hotconf::go_template {

// A finite number that is not negative, as Go's fmt writes it under one of the verbs beEfFgGxX.
std::string FloatDigits(double number, char verb, std::optional<size_t> precision, bool sharp);

}  // namespace hotconf::go_template
