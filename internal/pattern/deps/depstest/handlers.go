package depstest

import (
	"cmp"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"path"
	"strconv"
	"strings"

	"golang.org/x/mod/module"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/osv"
)

// Each serve method returns the body of the response for a path, or nil if the server does not have it.

// object is a JSON object.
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

func (s *Server) serveGo(rest string) (list []byte) {
	escaped, file, _ := strings.Cut(rest, "/@v/")
	name, _ := module.UnescapePath(escaped) // An invalid path matches no module.
	for _, r := range s.releases[key{"go", name}] {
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
			code := "package " + path.Base(name) + "\n" + r.get("code") + "\n"
			return Zip(name+"@"+r.version+"/", r.files(map[string]string{"go.mod": mod, "code.go": code}))
		}
	}
	return list
}

func (s *Server) serveNPM(rest string) []byte {
	name, wanted, _ := strings.Cut(rest, "/-/")
	versions, times := object{}, object{}
	var last, tagged string
	for _, r := range s.releases[key{"npm", name}] {
		manifest := npmManifest(r)
		file := path.Base(name) + "-" + r.version + ".tgz"
		archive := tarball("package/",
			r.files(map[string]string{"package.json": string(encode(manifest)), "index.js": r.get("code")}))
		if wanted == file {
			return archive
		}
		digest := sha512.Sum512(archive)
		manifest["dist"] = object{
			"tarball":   cmp.Or(r.get("tarball"), s.URL+"/npm/"+name+"/-/"+file),
			"integrity": "sha512-" + base64.StdEncoding.EncodeToString(digest[:]),
		}
		if r.has("withdrawn") {
			manifest["deprecated"] = r.get("withdrawn")
		}
		versions[r.version] = manifest
		times[r.version] = r.time()
		last = r.version
		if tagged == "" && r.has("latest") {
			tagged = r.version
		}
	}
	if last == "" || wanted != "" {
		return nil
	}
	tags := object{"latest": cmp.Or(tagged, last)}
	return encode(object{"name": name, "dist-tags": tags, "versions": versions, "time": times})
}

func npmManifest(r release) object {
	manifest := object{
		"name":             r.name,
		"version":          r.version,
		"dependencies":     r.ranges("dep"),
		"peerDependencies": r.ranges("peer"),
		"engines":          object{"node": r.get("floor")},
	}
	if r.has("script") {
		manifest["scripts"] = object{"postinstall": r.get("script")}
		manifest["hasInstallScript"] = true
	}
	return manifest
}

// Record returns an advisory in OSV's format, or nil.
func (s *Server) Record(id string) []byte {
	published := s.releases[key{"osv", id}]
	if published == nil {
		return nil
	}
	r := published[0]
	system, name, _ := strings.Cut(r.version, "/")
	events := []object{{"introduced": "0"}}
	if r.has("introduced") {
		events[0]["introduced"] = r.get("introduced")
	}
	for attribute, field := range map[string]string{"fixed": "fixed", "last": "last_affected"} {
		if r.has(attribute) {
			events = append(events, object{field: r.get(attribute)})
		}
	}
	affected := object{
		"package": object{"ecosystem": system, "name": name},
		"ranges":  []object{{"type": "ECOSYSTEM", "events": events}},
	}
	record := object{
		"id":                id,
		"summary":           "A flaw in " + name + r.get("summary"),
		"aliases":           r.attributes["alias"],
		"severity":          []object{{"score": r.get("cvss")}},
		"database_specific": object{"severity": r.get("severity")},
		"affected":          []object{affected},
	}
	var imports []object
	for _, symbol := range r.attributes["symbol"] {
		importPath, function, _ := strings.Cut(symbol, ":")
		imports = append(imports, object{"path": importPath, "symbols": strings.Fields(function)})
	}
	if imports != nil {
		affected["ecosystem_specific"] = object{"imports": imports}
	}
	if r.has("informational") {
		affected["database_specific"] = object{"informational": r.get("informational")}
	}
	if r.has("withdrawn") {
		record["withdrawn"] = r.time()
	}
	return encode(record)
}

// serveOSV returns at most one match on each page, so that a client must follow the page tokens.
func (s *Server) serveOSV(request *http.Request, rest string) []byte {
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
		e := ecosystem.Ecosystem(q.Package.Ecosystem)
		pkg := osv.Package{Ecosystem: e, Name: q.Package.Name, Version: e.FromOSV(q.Version)}
		results[i] = object{}
		page, _ := strconv.Atoi(q.Token) // The first page has no token.
		if all := s.releases[key{"affected", q.Package.Ecosystem + "/" + q.Package.Name}]; page < len(all) {
			var record osv.Record
			must(json.Unmarshal(s.Record(all[page].name), &record))
			if record.Affects(pkg) {
				results[i]["vulns"] = []object{{"id": record.ID}}
			}
			results[i]["next_page_token"] = strconv.Itoa(page + 1)
		}
	}
	return encode(object{"results": results})
}
