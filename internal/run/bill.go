package run

// Tokens counts tokens by the class they are billed in. Input leaves out what
// was read from or written to the cache.
type Tokens struct {
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	CacheRead  int64 `json:"cache_read"`
	CacheWrite int64 `json:"cache_write"`
}

// Prompt is the size of the request, cached or not.
func (t Tokens) Prompt() int64 { return t.Input + t.CacheRead + t.CacheWrite }

// Total is the size of request and reply together.
func (t Tokens) Total() int64 { return t.Prompt() + t.Output }

// Bill is what one model call cost.
type Bill struct {
	Cost   Money  `json:"cost_usd"`
	Tokens Tokens `json:"tokens"`
	// Estimated means that usage never arrived, and the worst case stands in.
	Estimated bool `json:"estimated,omitempty"`
}
