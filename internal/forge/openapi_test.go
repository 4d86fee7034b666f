package forge_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"pawl/internal/forge/forgetest"
	"pawl/internal/testenv"
)

// TestGitHubStandIn holds every exchange of the conformance suite against GitHub's description of its API.
// The stand-in leaves out fields that Pawl does not read, so an answer need not have all that are required.
func TestGitHubStandIn(t *testing.T) {
	data, err := os.ReadFile(os.Getenv("PAWL_TEST_OPENAPI"))
	if err != nil {
		testenv.Missing(t, "GitHub's OpenAPI description: `make test-servers` fetches it")
	}
	api, checked := description{gjson.ParseBytes(data), map[string]gjson.Result{}}, map[string]bool{}
	for _, test := range conformance {
		site := forgetest.GitHub(t)
		test(suite{t, site.Adapter(t), site})
		for _, x := range site.Exchanges() {
			if key := x.Pattern + x.URL.RawQuery + string(x.Request); strings.Contains(x.Pattern, "/v3/") && !checked[key] && !gjson.GetBytes(x.Response, "message").Exists() {
				checked[key] = true
				for _, fault := range api.check(x) {
					t.Errorf("%s: %s", x.Pattern, fault)
				}
			}
		}
	}
	if len(checked) < 20 {
		t.Errorf("only %d exchanges were checked", len(checked))
	}
}

type description struct {
	root gjson.Result
	refs map[string]gjson.Result
}

func (d description) at(path string) gjson.Result {
	if _, ok := d.refs[path]; !ok {
		d.refs[path] = d.root.Get(path)
	}
	return d.refs[path]
}

func (d description) resolve(node gjson.Result) gjson.Result {
	if ref := node.Get("$ref").Str; ref != "" {
		return d.resolve(d.at(strings.ReplaceAll(ref[2:], "/", ".")))
	}
	return node
}

func (d description) check(x forgetest.Exchange) (faults []string) {
	_, route, _ := strings.Cut(x.Pattern, "/api/v3")
	operation := d.at("paths." + gjson.Escape(route) + "." + strings.ToLower(x.Method))
	if !operation.Exists() {
		return []string{"there is no such operation"}
	}
	for name, values := range x.URL.Query() {
		parameters := operation.Get("parameters").Array()
		if i := slices.IndexFunc(parameters, func(p gjson.Result) bool { return d.resolve(p).Get("name").Str == name }); i < 0 {
			faults = append(faults, "there is no parameter "+name)
		} else if schema := d.resolve(parameters[i]).Get("schema"); schema.Get("enum").Exists() {
			faults = append(faults, d.fit(schema, gjson.Parse(`"`+values[0]+`"`), name, true)...)
		}
	}
	const schema = ".content.application/json.schema"
	if len(x.Request) > 0 {
		faults = append(faults, d.fit(operation.Get("requestBody"+schema), gjson.ParseBytes(x.Request), "request", true)...)
	}
	return append(faults, d.fit(operation.Get("responses.20?"+schema), gjson.ParseBytes(x.Response), "response", false)...)
}

// fit says where a value departs from a schema. whole asks for the required fields too.
func (d description) fit(schema, value gjson.Result, place string, whole bool) (faults []string) {
	if schema = d.resolve(schema); value.Type == gjson.Null && schema.Get("nullable").Bool() {
		return nil
	}
	if schema.Get("allOf").Exists() {
		return d.fit(schema.Get("allOf.0"), value, place, whole) // The others add fields that Pawl does not read.
	}
	if choices := append(schema.Get("oneOf").Array(), schema.Get("anyOf").Array()...); len(choices) > 0 {
		if slices.ContainsFunc(choices, func(choice gjson.Result) bool { return d.fit(choice, value, place, whole) == nil }) {
			return nil
		}
		return []string{place + " fits none of its forms"}
	}
	is := map[string]bool{"object": value.IsObject(), "array": value.IsArray(), "string": value.Type == gjson.String, "integer": value.Type == gjson.Number, "boolean": value.IsBool()}
	enum := schema.Get("enum").Array()
	if !is[schema.Get("type").Str] || len(enum) > 0 && !slices.ContainsFunc(enum, func(e gjson.Result) bool { return e.Str == value.Str }) {
		return []string{fmt.Sprintf("%s may not be %.40s", place, value.Raw)}
	}
	if value.IsArray() && value.Get("0").Exists() {
		return d.fit(schema.Get("items"), value.Get("0"), place+"[]", whole)
	}
	for name, field := range value.Map() {
		faults = append(faults, d.fit(schema.Get("properties."+name), field, place+"."+name, whole)...)
	}
	for _, name := range schema.Get("required").Array() {
		if whole && !value.Get(name.Str).Exists() {
			faults = append(faults, place+" lacks "+name.Str)
		}
	}
	return faults
}
