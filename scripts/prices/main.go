// Command prices writes Pawl's price table. `make prices` runs it and shows the difference.
//
// The models, their limits and their effort values come from models.dev (https://github.com/anomalyco/models.dev).
// Prices come from there and from genai-prices (https://github.com/pydantic/genai-prices), which also has announced
// prices. Where the two differ, the higher price is taken. Both are under the MIT license. overrides.json
// adds the models that models.dev does not have yet, and corrects its limits.
package main

import (
	"context"
	_ "embed" // The overrides.
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"
)

//go:embed overrides.json
var overridesJSON []byte

func main() {
	catalog := flag.String("models-dev", "https://models.dev/api.json", "the `URL or file` of models.dev's data")
	history := flag.String("genai-prices",
		"https://raw.githubusercontent.com/pydantic/genai-prices/main/prices/new_data/v2/data.json",
		"the `URL or file` of genai-prices' data")
	out := flag.String("o", "internal/meter/prices.json", "the `file` to write")
	flag.Parse()
	if err := generate(*catalog, *history, *out); err != nil {
		fmt.Fprintln(os.Stderr, "prices:", err)
		os.Exit(1)
	}
}

func generate(catalog, history, out string) error {
	var s sources
	err := errors.Join(load(catalog, &s.catalog), load(history, &s.history), json.Unmarshal(overridesJSON, &s.overrides))
	if err != nil {
		return err
	}
	table, err := s.table(time.Now().UTC().Format(time.DateOnly))
	if err != nil {
		return err
	}
	encoded, err := encode(table)
	if err != nil {
		return err
	}
	return os.WriteFile(out, encoded, 0o644)
}

// load decodes the JSON at a URL or in a file.
func load[T any](location string, into *T) error {
	data, err := read(location)
	if err != nil {
		return fmt.Errorf("reading %s: %w", location, err)
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("reading %s: %w", location, err)
	}
	return nil
}

func read(location string) ([]byte, error) {
	if !strings.Contains(location, "://") {
		return os.ReadFile(location)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, errors.New(resp.Status)
	}
	return io.ReadAll(resp.Body)
}
