package run

// Tokens counts tokens by billing class.
type Tokens struct {
	// Input does not include tokens that were read from or written to the cache.
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	CacheRead  int64 `json:"cache_read"`
	CacheWrite int64 `json:"cache_write"`
}

// Prompt returns the size of the request, cached or not.
func (t Tokens) Prompt() int64 { return t.Input + t.CacheRead + t.CacheWrite }

// Total returns the size of the request and the reply together.
func (t Tokens) Total() int64 { return t.Prompt() + t.Output }

// Bill is the cost of one model call.
type Bill struct {
	Cost   Money  `json:"cost_usd"`
	Tokens Tokens `json:"tokens"`
	// Estimated means that the provider never reported its usage, so Cost is the worst case.
	Estimated bool `json:"estimated,omitempty"`
}
