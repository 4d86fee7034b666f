package sandbox

// WithoutNamespace returns the Landlock sandbox as it is where the system allows no network namespace.
func WithoutNamespace() *Sandbox { return landlockBox(0, false) }
