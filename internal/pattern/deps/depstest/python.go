package depstest

import (
	"fmt"
	"html"
	"net/http"
	"strings"
)

const simpleJSON = "application/vnd.pypi.simple.v1+json"

// servePyPI serves the Simple API. It responds in JSON if the client accepts that, except for a name that starts with
// "old". Many private indexes serve only HTML.
func (s *Server) servePyPI(header http.Header, request *http.Request, rest string) (page []byte) {
	name, wanted, _ := strings.Cut(rest, "/")
	var files []object
	for _, r := range s.releases[key{"pypi", name}] {
		for filename, content := range distributions(r) {
			if filename == wanted {
				return content
			}
			if filename+".metadata" == wanted && strings.HasSuffix(filename, ".whl") {
				return []byte(pythonMetadata(r))
			}
			file := object{
				"filename":        filename,
				"url":             filename,
				"hashes":          object{"sha256": checksum(content)},
				"requires-python": r.get("floor"),
				"upload-time":     r.time(),
				"yanked":          false,
			}
			yanked := ""
			if r.has("withdrawn") {
				file["yanked"] = r.get("withdrawn")
				yanked = fmt.Sprintf("data-yanked=%q", r.get("withdrawn"))
			}
			files = append(files, file)
			page = fmt.Appendf(page, `<a href="%s#sha256=%s" data-requires-python="%s" %s>%[1]s</a><br>`,
				filename, checksum(content), html.EscapeString(r.get("floor")), yanked)
		}
	}
	switch {
	case files == nil || wanted != "":
		return nil
	case strings.HasPrefix(name, "old") || !strings.Contains(request.Header.Get("Accept"), simpleJSON):
		header.Set("Content-Type", "text/html")
		return page
	}
	header.Set("Content-Type", simpleJSON)
	return encode(object{"meta": object{"api-version": "1.0"}, "name": name, "files": files})
}

// distributions returns the files of a release by name: a wheel, and a source archive if the release has the attribute
// file. A package whose name starts with "old" has only the source archive.
func distributions(r release) map[string][]byte {
	module := strings.ReplaceAll(r.name, "-", "_")
	metadata := pythonMetadata(r)
	all := map[string][]byte{}
	isOld := strings.HasPrefix(r.name, "old")
	if base := r.name + "-" + r.version; isOld || r.has("file") {
		files := r.files(map[string]string{"PKG-INFO": metadata, module + ".py": r.get("code")})
		all[base+".tar.gz"] = tarball(base+"/", files)
	}
	if base := module + "-" + r.version; !isOld {
		all[base+"-py3-none-any.whl"] = Zip("", map[string]string{
			module + ".py":               r.get("code"),
			base + ".dist-info/METADATA": metadata,
			base + ".dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
			base + ".dist-info/RECORD":   "",
		})
	}
	return all
}

func pythonMetadata(r release) string {
	return fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", r.name, r.version) +
		r.formatDependencies("Requires-Dist: %s%s\n")
}
