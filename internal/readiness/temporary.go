package readiness

import "pawl/internal/mutation"

// Fault is [mutation.Mutant].
type Fault = mutation.Mutant
