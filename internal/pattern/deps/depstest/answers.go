package depstest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"path"
	"strconv"
	"strings"
	"testing/fstest"

	"golang.org/x/mod/module"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/osv"
)

type object = map[string]any

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func encode(value any) []byte {
	data, err := json.Marshal(value)
	must(err)
	return data
}

func (s *Server) goProxy(_ *http.Request, rest string) (list []byte) {
	escaped, file, _ := strings.Cut(rest, "/@v/")
	name, _ := module.UnescapePath(escaped) // A bad path is one that the server does not have.
	for _, r := range s.releases[[2]string{"go", name}] {
		mod := "module " + name + "\n" + r.get("mod") + "\n"
		if r.has("withdrawn") {
			mod = "// Deprecated: " + r.get("withdrawn") + "\n" + mod
		}
		if r.has("floor") {
			mod += "go " + r.get("floor") + "\n"
		}
		switch file {
		case "list":
			list = append(list, r.version+"\n"...)
		case r.version + ".info":
			return encode(object{"Version": r.version, "Time": r.time()})
		case r.version + ".mod":
			return []byte(mod)
		case r.version + ".zip":
			var out bytes.Buffer
			archive := zip.NewWriter(&out)
			for file, content := range map[string]string{"go.mod": mod, "code.go": "package " + path.Base(name) + "\n" + r.get("code") + "\n"} {
				w, err := archive.Create(name + "@" + r.version + "/" + file)
				must(err)
				fmt.Fprint(w, content)
			}
			must(archive.Close())
			return out.Bytes()
		}
	}
	return list
}

func (s *Server) npm(_ *http.Request, rest string) []byte {
	name, tarball, _ := strings.Cut(rest, "/-/")
	versions, times, latest, tagged := object{}, object{}, "", false
	for _, r := range s.releases[[2]string{"npm", name}] {
		peers := object{}
		for _, peer := range r.attributes["peer"] {
			peers[peer[:strings.LastIndex(peer, "@")]] = peer[strings.LastIndex(peer, "@")+1:]
		}
		entry := object{"name": name, "version": r.version, "peerDependencies": peers, "engines": object{"node": r.get("floor")}}
		if r.has("script") {
			entry["scripts"], entry["hasInstallScript"] = object{"postinstall": r.get("script")}, true
		}
		if tarball == r.version+".tgz" {
			var out bytes.Buffer
			zipped := gzip.NewWriter(&out)
			archive := tar.NewWriter(zipped)
			must(archive.AddFS(fstest.MapFS{"package/package.json": {Data: encode(entry), Mode: 0o644}, "package/index.js": {Data: []byte(r.get("code")), Mode: 0o644}}))
			must(archive.Close())
			must(zipped.Close())
			return out.Bytes()
		}
		if entry["dist"] = (object{"tarball": s.URL + "/npm/" + name + "/-/" + r.version + ".tgz"}); r.has("withdrawn") {
			entry["deprecated"] = r.get("withdrawn")
		}
		if versions[r.version], times[r.version] = entry, r.time(); !tagged {
			latest, tagged = r.version, r.has("latest")
		}
	}
	if latest == "" {
		return nil
	}
	return encode(object{"name": name, "dist-tags": object{"latest": latest}, "versions": versions, "time": times})
}

// pypi answers in HTML for a name that starts with "old", as many private indexes do for all.
func (s *Server) pypi(_ *http.Request, rest string) (page []byte) {
	name := strings.TrimSuffix(rest, "/")
	var files []object
	for _, r := range s.releases[[2]string{"pypi", name}] {
		file := object{"filename": strings.ReplaceAll(name, "-", "_") + "-" + r.version + "-py3-none-any.whl", "requires-python": r.get("floor"), "upload-time": r.time(), "yanked": false}
		yanked := ""
		if r.has("withdrawn") {
			file["yanked"], yanked = r.get("withdrawn"), fmt.Sprintf("data-yanked=%q", r.get("withdrawn"))
		}
		files = append(files, file)
		page = fmt.Appendf(page, `<a href="x" data-requires-python="%s" %s>%s-%s.tar.gz</a><br>`, html.EscapeString(r.get("floor")), yanked, name, r.version)
	}
	if files == nil || strings.HasPrefix(name, "old") {
		return page
	}
	return encode(object{"files": files})
}

func (s *Server) cargo(_ *http.Request, rest string) (lines []byte) {
	for _, r := range s.releases[[2]string{"cargo", path.Base(rest)}] {
		lines = append(append(lines, encode(object{"vers": r.version, "yanked": r.has("withdrawn"), "rust_version": r.get("floor"), "pubtime": r.time()})...), '\n')
	}
	return lines
}

// Record returns an advisory in OSV's format, or nil.
func (s *Server) Record(id string) []byte {
	published := s.releases[[2]string{"osv", id}]
	if published == nil {
		return nil
	}
	r := published[0]
	system, name, _ := strings.Cut(r.version, "/")
	events := []object{{"introduced": "0"}}
	if r.has("introduced") {
		events[0]["introduced"] = r.get("introduced")
	}
	for attribute, key := range map[string]string{"fixed": "fixed", "last": "last_affected"} {
		if r.has(attribute) {
			events = append(events, object{key: r.get(attribute)})
		}
	}
	record := object{
		"id": id, "summary": "A flaw in " + name + r.get("summary"), "aliases": r.attributes["alias"],
		"severity": []object{{"score": r.get("cvss")}}, "database_specific": object{"severity": r.get("severity")},
		"affected": []object{{"package": object{"ecosystem": system, "name": name}, "ranges": []object{{"type": "ECOSYSTEM", "events": events}}}},
	}
	if r.has("withdrawn") {
		record["withdrawn"] = r.time()
	}
	return encode(record)
}

// osv gives one match on each page, so that a client must follow them.
func (s *Server) osv(request *http.Request, rest string) []byte {
	if id, ok := strings.CutPrefix(rest, "v1/vulns/"); ok {
		return s.Record(id)
	}
	var batch struct {
		Queries []struct {
			Package struct{ Name, Ecosystem string }
			Version string
			Token   string `json:"page_token"`
		}
	}
	if json.NewDecoder(request.Body).Decode(&batch) != nil || len(batch.Queries) > 1000 {
		return nil
	}
	results := make([]object, len(batch.Queries))
	for i, q := range batch.Queries {
		asked := osv.Package{Ecosystem: ecosystem.Ecosystem(q.Package.Ecosystem), Name: q.Package.Name, Version: q.Version}
		if asked.Ecosystem == ecosystem.Go {
			asked.Version = "v" + asked.Version
		}
		results[i] = object{}
		page, _ := strconv.Atoi(q.Token) // The first has none.
		if all := s.releases[[2]string{"affected", q.Package.Ecosystem + "/" + q.Package.Name}]; page < len(all) {
			var record osv.Record
			if must(json.Unmarshal(s.Record(all[page].name), &record)); record.Affects(asked) {
				results[i]["vulns"] = []object{{"id": record.ID}}
			}
			results[i]["next_page_token"] = strconv.Itoa(page + 1)
		}
	}
	return encode(object{"results": results})
}
