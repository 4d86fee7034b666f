package osv

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/fetch"
)

// DefaultAPI is where advisories come from unless a loop says otherwise.
const DefaultAPI = "https://api.osv.dev"

const (
	// batchSize is the most queries that the API takes at once.
	batchSize = 1000
	maxPages  = 100
)

// Matches holds the records that affect each package. With an error it holds those that could be read.
type Matches map[Package][]*Record

type query struct {
	Package struct {
		Name      string              `json:"name"`
		Ecosystem ecosystem.Ecosystem `json:"ecosystem"`
	} `json:"package"`
	Version   string `json:"version"`
	PageToken string `json:"page_token,omitempty"`

	asked Package
}

// FromAPI asks a server that speaks OSV's API.
func FromAPI(ctx context.Context, client *fetch.Client, address string, packages []Package) (Matches, error) {
	address = strings.TrimSuffix(strings.TrimSuffix(address, "/"), "/v1") + "/v1/"
	queries := make([]query, len(packages))
	for i, p := range packages {
		q := &queries[i]
		q.Package.Name, q.Package.Ecosystem, q.Version, q.asked = p.Name, p.Ecosystem, strings.TrimPrefix(p.Version, "v"), p
	}
	var (
		matches = Matches{}
		records = map[string]*Record{}
		group   errgroup.Group
	)
	group.SetLimit(fetch.Parallel)
	found := func(p Package, id string) {
		if records[id] == nil {
			// The match stands, under its id alone, even if its record cannot be had.
			record := &Record{ID: id}
			records[id] = record
			group.Go(func() error {
				body, err := client.Do(ctx, fetch.Request{URL: address + "vulns/" + url.PathEscape(id)})
				return cmp.Or(err, json.Unmarshal(body, record))
			})
		}
		matches[p] = append(matches[p], records[id])
	}
	var err error
	for page := 0; len(queries) > 0 && err == nil; page++ {
		var more []query
		for batch := range slices.Chunk(queries, batchSize) {
			rest, batchErr := ask(ctx, client, address, batch, found)
			more, err = append(more, rest...), cmp.Or(err, batchErr)
		}
		if queries = more; page == maxPages {
			err = fmt.Errorf("its answer has more than %d pages", maxPages)
		}
	}
	return matches, cmp.Or(err, group.Wait())
}

// ask sends one batch, and returns the queries that have another page.
func ask(ctx context.Context, client *fetch.Client, address string, batch []query, found func(Package, string)) (more []query, err error) {
	body, err := json.Marshal(map[string][]query{"queries": batch})
	if err == nil {
		body, err = client.Do(ctx, fetch.Request{URL: address + "querybatch", Body: body})
	}
	var answer struct {
		Results []struct {
			Vulns []struct{ ID string }
			Next  string `json:"next_page_token"`
		}
	}
	if err != nil || json.Unmarshal(body, &answer) != nil || len(answer.Results) != len(batch) {
		return nil, cmp.Or(err, errors.New("its answer does not have a result for each package"))
	}
	for i, result := range answer.Results {
		for _, vuln := range result.Vulns {
			found(batch[i].asked, vuln.ID)
		}
		if batch[i].PageToken = result.Next; result.Next != "" {
			more = append(more, batch[i])
		}
	}
	return more, nil
}
