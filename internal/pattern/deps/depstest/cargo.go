package depstest

import (
	"fmt"
	"path"
	"strings"
)

// serveCargo serves a sparse index, and the crates below crates/.
func (s *Server) serveCargo(rest string) (lines []byte) {
	if rest == "config.json" {
		return encode(object{"dl": s.URL + "/cargo/crates"})
	}
	if download, ok := strings.CutPrefix(rest, "crates/"); ok {
		name, _, _ := strings.Cut(download, "/")
		for _, r := range s.releases[key{"cargo", name}] {
			if download == name+"/"+r.version+"/download" {
				return crate(r)
			}
		}
		return nil
	}
	for _, r := range s.releases[key{"cargo", path.Base(rest)}] {
		dependencies := []object{}
		for name, versionRange := range r.ranges("dep") {
			dependencies = append(dependencies, object{
				"name": name, "req": versionRange, "kind": "normal",
				"features": []string{}, "optional": false, "default_features": true,
			})
		}
		entry := object{
			"name":     r.name,
			"vers":     r.version,
			"deps":     dependencies,
			"features": object{},
			"cksum":    checksum(crate(r)),
			"yanked":   r.has("withdrawn"),
			"pubtime":  r.time(),
		}
		if r.has("floor") {
			entry["rust_version"] = r.get("floor")
		}
		lines = fmt.Appendf(lines, "%s\n", encode(entry))
	}
	return lines
}

func crate(r release) []byte {
	manifest := fmt.Sprintf("[package]\nname = %q\nversion = %q\n[dependencies]\n", r.name, r.version) +
		r.formatDependencies("%s = %q\n")
	files := r.files(map[string]string{"Cargo.toml": manifest, "src/lib.rs": r.get("code")})
	return tarball(r.name+"-"+r.version+"/", files)
}
