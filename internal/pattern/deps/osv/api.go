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

// DefaultAPI is the source of advisories for a loop that specifies none.
const DefaultAPI = "https://api.osv.dev"

const (
	// batchSize is the maximum number of queries that the API accepts in one request.
	batchSize = 1000
	maxPages  = 100
)

// Matches maps each package to the records that affect it.
type Matches map[Package][]*Record

type query struct {
	Package struct {
		Name      string              `json:"name"`
		Ecosystem ecosystem.Ecosystem `json:"ecosystem"`
	} `json:"package"`
	Version   string `json:"version"`
	PageToken string `json:"page_token,omitempty"`

	// subject is the package as the caller spells it.
	subject Package
}

// FromAPI queries a server that implements OSV's API. On an error it also returns the matches that it could read.
func FromAPI(ctx context.Context, client *fetch.Client, baseURL string, packages []Package) (Matches, error) {
	queries := make([]query, len(packages))
	for i, p := range packages {
		queries[i] = query{Version: p.Ecosystem.ToOSV(p.Version), subject: p}
		queries[i].Package.Name = p.Name
		queries[i].Package.Ecosystem = p.Ecosystem
	}
	s := &search{
		client:  client,
		baseURL: strings.TrimSuffix(strings.TrimSuffix(baseURL, "/"), "/v1") + "/v1/",
		matches: Matches{},
		records: map[string]*Record{},
	}
	s.downloads.SetLimit(fetch.Parallel)
	queryErr := s.queryAllPages(ctx, queries)
	downloadErr := s.downloads.Wait()
	return s.matches, cmp.Or(queryErr, downloadErr)
}

// search is the state of one call of [FromAPI]. Queries return only IDs, so it downloads the records in the background.
type search struct {
	client    *fetch.Client
	baseURL   string
	matches   Matches
	records   map[string]*Record
	downloads errgroup.Group
}

func (s *search) queryAllPages(ctx context.Context, queries []query) error {
	for page := 0; len(queries) > 0; page++ {
		var (
			unfinished []query
			firstErr   error
		)
		for batch := range slices.Chunk(queries, batchSize) {
			more, err := s.queryBatch(ctx, batch)
			unfinished = append(unfinished, more...)
			firstErr = cmp.Or(firstErr, err)
		}
		if page == maxPages {
			return fmt.Errorf("its answer has more than %d pages", maxPages)
		}
		if firstErr != nil {
			return firstErr
		}
		queries = unfinished
	}
	return nil
}

// queryBatch sends one batch, and returns the queries that have another page.
func (s *search) queryBatch(ctx context.Context, batch []query) (unfinished []query, err error) {
	request, err := json.Marshal(map[string][]query{"queries": batch})
	if err != nil {
		return nil, err
	}
	body, err := s.client.Do(ctx, fetch.Request{URL: s.baseURL + "querybatch", Body: request})
	if err != nil {
		return nil, err
	}
	var response struct {
		Results []struct {
			Vulns []struct{ ID string }
			Next  string `json:"next_page_token"`
		}
	}
	if json.Unmarshal(body, &response) != nil || len(response.Results) != len(batch) {
		return nil, errors.New("its answer does not have a result for each package")
	}
	for i, result := range response.Results {
		q := batch[i]
		for _, vuln := range result.Vulns {
			s.matches[q.subject] = append(s.matches[q.subject], s.record(ctx, vuln.ID))
		}
		if result.Next != "" {
			q.PageToken = result.Next
			unfinished = append(unfinished, q)
		}
	}
	return unfinished, nil
}

// record returns the record with an ID, and starts its download if it is new. If the download fails, the record has
// only its ID, and still counts as a match.
func (s *search) record(ctx context.Context, id string) *Record {
	if record := s.records[id]; record != nil {
		return record
	}
	record := &Record{ID: id}
	s.records[id] = record
	s.downloads.Go(func() error {
		body, err := s.client.Do(ctx, fetch.Request{URL: s.baseURL + "vulns/" + url.PathEscape(id)})
		if err != nil {
			return err
		}
		return json.Unmarshal(body, record)
	})
	return record
}
