package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Small models often give a value in the wrong JSON type, such as "2" for 2. Accepting a value whose meaning is clear
// saves a step, and some of those models never get it right.

// coerce returns the JSON of value, converted to the types that a JSON Schema asks for wherever the meaning is clear.
// Anything else is left as it is, for the tool to reject.
func coerce(schema, value gjson.Result) string {
	wanted := soleType(schema)
	if value.Type == gjson.String && wanted != "string" && wanted != "" {
		written := strings.TrimSpace(value.Str)
		if wanted == "boolean" {
			written = strings.ToLower(written)
		}
		if gjson.Valid(written) && hasType(gjson.Parse(written), wanted) {
			value = gjson.Parse(written)
		}
	}
	switch {
	case wanted == "string" && value.Type == gjson.Number:
		return strconv.Quote(value.Raw)
	case wanted == "string" && isShellInvocation(value):
		return value.Array()[2].Raw
	case wanted == "integer" && hasType(value, wanted) && strings.ContainsAny(value.Raw, ".eE"):
		return strconv.FormatFloat(value.Num, 'f', 0, 64)
	case wanted == "array" && value.IsArray():
		var items []string
		for _, item := range value.Array() {
			items = append(items, coerce(schema.Get("items"), item))
		}
		return "[" + strings.Join(items, ",") + "]"
	case wanted == "array" && isSingleString(value) && soleType(schema.Get("items")) == "string":
		return "[" + value.Raw + "]"
	case wanted == "object" && value.IsObject():
		var members []string
		properties := schema.Get("properties").Map()
		for key, member := range value.ForEach {
			if !meansNoValue(properties[key.Str], member) {
				members = append(members, key.Raw+":"+coerce(properties[key.Str], member))
			}
		}
		return "{" + strings.Join(members, ",") + "}"
	default:
		return value.Raw
	}
}

// meansNoValue reports whether a string such as "" or "None" stands in for a number or a boolean that is left out.
func meansNoValue(schema, value gjson.Result) bool {
	return value.Type == gjson.String && slices.Contains([]string{"integer", "number", "boolean"}, soleType(schema)) &&
		slices.Contains([]string{"", "null", "none"}, strings.ToLower(strings.TrimSpace(value.Str)))
}

// isShellInvocation reports whether value is a list such as ["bash", "-lc", "make"], which is how models that were
// trained on Codex's tool give a command.
func isShellInvocation(value gjson.Result) bool {
	words := value.Array()
	return len(words) == 3 && slices.Contains([]string{"bash", "sh"}, path.Base(words[0].Str)) &&
		slices.Contains([]string{"-c", "-lc"}, words[1].Str) && words[2].Type == gjson.String
}

// soleType returns the one type other than null that a schema allows, or "".
func soleType(schema gjson.Result) string {
	types := slices.Concat(schema.Get("type").Array(), schema.Get("anyOf.#.type").Array())
	types = slices.DeleteFunc(types, func(t gjson.Result) bool { return t.Str == "null" })
	if len(types) != 1 || schema.Get("anyOf.#").Int() != schema.Get("anyOf.#.type|#").Int() {
		return ""
	}
	return types[0].Str
}

func hasType(value gjson.Result, name string) bool {
	switch name {
	case "number":
		return value.Type == gjson.Number
	case "integer":
		return value.Type == gjson.Number && value.Num == math.Trunc(value.Num) && !math.IsInf(value.Num, 0)
	case "boolean":
		return value.IsBool()
	case "array":
		return value.IsArray()
	case "object":
		return value.IsObject()
	default:
		return false
	}
}

// isSingleString reports whether value is a string that is neither blank nor a malformed list.
func isSingleString(value gjson.Result) bool {
	written := strings.TrimSpace(value.Str)
	return written != "" && !strings.HasPrefix(written, "[")
}

// coerceInput applies [coerce] to the input of a call.
func coerceInput(schema, input json.RawMessage) json.RawMessage {
	if !gjson.ValidBytes(input) {
		return input
	}
	return json.RawMessage(coerce(gjson.ParseBytes(schema), gjson.ParseBytes(input)))
}

// mismatchError explains to the model why its input does not fit a schema. cause is an error from [json.Unmarshal].
func mismatchError(schema string, cause error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](cause); ok && wrong.Field != "" {
		field := strings.ToLower(wrong.Field)
		return fmt.Errorf("the input does not fit %s: %q cannot be this %s", schema, field, wrong.Value)
	}
	return fmt.Errorf("the input does not fit %s: give one JSON object", schema)
}
