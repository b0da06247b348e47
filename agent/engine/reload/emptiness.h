// What a failed `generator > file` leaves behind does not replace content. Pure functions: any
// thread.
#pragma once

#include "agent/engine/reload/source_spec.h"
#include "config/layer.h"

namespace hotconf {

// Whether `object`, which parses to `layer`, has nothing in it, and that may be by accident.
bool IsVacant(const SourceSpec& spec, const SourceObject& object, const Layer& layer);

// The layer to judge for `object`, which parses to `current` and gave `last_good` before. That is
// `current` unless the object, or a file in it, has been emptied. Then what it had stands in, and
// `emptied` gets an error for each. What cannot stand in, being a secret that was not saved, is an
// error of the layer.
LayerPtr KeepWhatWasEmptied(const SourceSpec& spec, const SourceObject& object,
                            const LayerPtr& current, const LayerPtr& last_good, Errors& emptied);

// For a source whose options have changed, so that `earlier`, which the same place gave, cannot
// stand in: `current`, with an error for what has been emptied since.
LayerPtr RefuseWhatWasEmptied(const SourceSpec& spec, const SourceObject& object,
                              const LayerPtr& current, const LayerPtr& earlier);

}  // namespace hotconf
