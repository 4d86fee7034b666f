package forge_test

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"pawl/internal/forge/forgetest"
	"pawl/internal/testenv"
)

// The test checks every request and response of the conformance suite against GitHub's OpenAPI description, and
// every query against its GraphQL schema. The fake leaves out fields that Pawl does not read, so a response need not
// have all required fields.
func TestTheFakeGitHubMatchesTheRealAPI(t *testing.T) {
	data, err := os.ReadFile(os.Getenv("PAWL_TEST_OPENAPI"))
	if err != nil {
		testenv.Missing(t, "GitHub's OpenAPI description: `make test-servers` fetches it")
	}
	api := openAPI{root: gjson.ParseBytes(data), refs: map[string]gjson.Result{}}
	checked := map[string]bool{}
	schema := loadGraphQLSchema(t)
	for _, test := range slices.AppendSeq(slices.Collect(maps.Values(conformance)), maps.Values(onFakes)) {
		site := forgetest.GitHub(t)
		test(suite{t, site.Adapter(t), site})
		for _, x := range site.Exchanges() {
			key := x.Pattern + x.URL.RawQuery + string(x.Request)
			if query := gjson.GetBytes(x.Request, "query").Str; query != "" {
				if _, problems := gqlparser.LoadQueryWithRules(schema, query, nil); problems != nil {
					t.Errorf("%s: %v", query, problems)
				}
			}
			isError := gjson.GetBytes(x.Response, "message").Exists() || !gjson.ValidBytes(x.Response)
			if strings.Contains(x.Pattern, "/v3/") && !checked[key] && !isError {
				checked[key] = true
				for _, problem := range api.check(x) {
					t.Errorf("%s: %s", x.Pattern, problem)
				}
			}
		}
	}
	if len(checked) < 20 {
		t.Errorf("only %d exchanges were checked", len(checked))
	}
}

func loadGraphQLSchema(t *testing.T) *ast.Schema {
	t.Helper()
	data, err := os.ReadFile(os.Getenv("PAWL_TEST_GRAPHQL"))
	if err != nil {
		testenv.Missing(t, "GitHub's GraphQL schema: `make test-servers` fetches it")
	}
	// The parser rejects the schema for deprecating fields of an interface in only some of its types.
	source := regexp.MustCompile(`@deprecated\(\s*reason: "(\\.|[^"\\])*"\s*\)`).ReplaceAllString(string(data), "")
	schema, err := gqlparser.LoadSchema(&ast.Source{Input: source})
	testenv.Must(t, err)
	return schema
}

// openAPI is an OpenAPI description, with a cache of the parts that have been looked up.
type openAPI struct {
	root gjson.Result
	refs map[string]gjson.Result
}

func (d openAPI) at(path string) gjson.Result {
	if _, ok := d.refs[path]; !ok {
		d.refs[path] = d.root.Get(path)
	}
	return d.refs[path]
}

func (d openAPI) resolve(node gjson.Result) gjson.Result {
	if ref := node.Get("$ref").Str; ref != "" {
		return d.resolve(d.at(strings.ReplaceAll(ref[2:], "/", ".")))
	}
	return node
}

func (d openAPI) check(x forgetest.Exchange) (problems []string) {
	_, route, _ := strings.Cut(x.Pattern, "/api/v3")
	operation := d.at("paths." + gjson.Escape(route) + "." + strings.ToLower(x.Method))
	if !operation.Exists() {
		return []string{"there is no such operation"}
	}
	for name, values := range x.URL.Query() {
		parameters := operation.Get("parameters").Array()
		i := slices.IndexFunc(parameters, func(p gjson.Result) bool { return d.resolve(p).Get("name").Str == name })
		if i < 0 {
			problems = append(problems, "there is no parameter "+name)
		} else if schema := d.resolve(parameters[i]).Get("schema"); schema.Get("enum").Exists() {
			problems = append(problems, d.validate(schema, gjson.Parse(`"`+values[0]+`"`), name, true)...)
		}
	}
	const schema = ".content.application/json.schema"
	if len(x.Request) > 0 {
		request := operation.Get("requestBody" + schema)
		problems = append(problems, d.validate(request, gjson.ParseBytes(x.Request), "request", true)...)
	}
	response := operation.Get("responses.20?" + schema)
	return append(problems, d.validate(response, gjson.ParseBytes(x.Response), "response", false)...)
}

// validate lists the ways in which a value violates a schema. If strict is set, it also checks for required fields.
func (d openAPI) validate(schema, value gjson.Result, path string, strict bool) (problems []string) {
	schema = d.resolve(schema)
	if value.Type == gjson.Null && schema.Get("nullable").Bool() {
		return nil
	}
	if schema.Get("allOf").Exists() {
		return d.validate(schema.Get("allOf.0"), value, path, strict) // The other parts add fields that Pawl does not read.
	}
	if choices := append(schema.Get("oneOf").Array(), schema.Get("anyOf").Array()...); len(choices) > 0 {
		matches := func(choice gjson.Result) bool { return d.validate(choice, value, path, strict) == nil }
		if slices.ContainsFunc(choices, matches) {
			return nil
		}
		return []string{path + " matches none of its alternatives"}
	}
	is := map[string]bool{
		"object":  value.IsObject(),
		"array":   value.IsArray(),
		"string":  value.Type == gjson.String,
		"integer": value.Type == gjson.Number,
		"boolean": value.IsBool(),
	}
	enum := schema.Get("enum").Array()
	inEnum := len(enum) == 0 || slices.ContainsFunc(enum, func(e gjson.Result) bool { return e.Str == value.Str })
	if !is[schema.Get("type").Str] || !inEnum {
		return []string{fmt.Sprintf("%s may not be %.40s", path, value.Raw)}
	}
	if value.IsArray() && value.Get("0").Exists() {
		return d.validate(schema.Get("items"), value.Get("0"), path+"[]", strict)
	}
	for name, field := range value.Map() {
		problems = append(problems, d.validate(schema.Get("properties."+name), field, path+"."+name, strict)...)
	}
	for _, name := range schema.Get("required").Array() {
		if strict && !value.Get(name.Str).Exists() {
			problems = append(problems, path+" is missing "+name.Str)
		}
	}
	return problems
}
