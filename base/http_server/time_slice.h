#pragma once

namespace hotconf::http {

// Asks Linux to run the calling thread in short slices. From 6.12 on, such a thread takes the CPU
// from a busy one when it wakes, and does not wait some milliseconds for that one's slice to end.
// Its share of the CPU stays the same. Threads that it starts get the usual slice, unless its nice
// value is below zero. It needs no privilege, and does nothing where it is refused or unknown.
void AskForShortSlices();

}  // namespace hotconf::http
