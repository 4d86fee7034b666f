package meter

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// The checks in this file allow only requests whose cost is bounded by their size in bytes and their output limit.

const (
	// imageAllowance is more than the most tokens that Anthropic counts for one image.
	imageAllowance = 5000
	// maxDepth is how deeply messages and tools may be nested.
	maxDepth = 8
	// maxKeys limits the keys of one object, and so the time that the search for duplicates takes.
	maxKeys = 100
)

// checkKeys refuses an object that has a key twice, because servers differ on which value counts. If allowed is given,
// it also refuses any other key. Otherwise it refuses the keys that configure the prompt cache, which change the price.
func checkKeys(object gjson.Result, allowed ...string) error {
	if !object.IsObject() {
		return nil
	}
	var seen []string
	for key := range object.ForEach {
		permitted := slices.Contains(allowed, key.Str)
		if allowed == nil {
			permitted = !strings.HasPrefix(key.Str, "prompt_cache_")
		}
		if !permitted || len(seen) > maxKeys || slices.Contains(seen, key.Str) {
			return fmt.Errorf("it sets %.64q", key.Str)
		}
		seen = append(seen, key.Str)
	}
	return nil
}

// checkField refuses the top-level settings that cost more than the listed price.
func (d *Dialect) checkField(r *request, name string, value gjson.Result) error {
	switch name {
	case "service_tier":
		if value.Str != "default" && value.Str != "standard_only" {
			return fmt.Errorf("it asks for the service tier %.64q", value.Str)
		}
	case "n":
		if value.Raw != "1" {
			return errors.New(`it sets "n"`)
		}
	case "cache_control":
		r.noteCacheMark(value)
	case "tools":
		return d.checkTools(r, value, 0)
	case "system", "systemInstruction", "instructions":
		return d.checkParts(r, value.Array(), 0)
	case "reasoning":
		return checkKeys(value, "effort", "summary", "context")
	case "thinking":
		r.hasThinkingBudget = value.Get("budget_tokens").Exists()
		return checkKeys(value, "type", "display", "budget_tokens", "block_binding")
	case "output_config":
		return checkKeys(value, "effort", "format", "task_budget")
	case "context_management":
		for _, edit := range value.Get("edits").Array() {
			if kind := edit.Get("type").Str; !strings.HasPrefix(kind, "clear_") || checkKeys(edit) != nil {
				return fmt.Errorf("it asks the server for %.64q", kind)
			}
		}
		return checkKeys(value, "edits")
	case "generationConfig":
		if count := value.Get("candidateCount"); count.Exists() && count.Raw != "1" {
			return errors.New(`it sets "candidateCount"`)
		}
		return checkKeys(value, "maxOutputTokens", "candidateCount", "thinkingConfig", "temperature", "topP", "topK",
			"seed", "stopSequences", "presencePenalty", "frequencyPenalty",
			"responseMimeType", "responseSchema", "responseJsonSchema")
	}
	return nil
}

// checkTools refuses tools that the provider runs itself, because each use of such a tool runs the model again.
func (d *Dialect) checkTools(r *request, tools gjson.Result, depth int) error {
	for _, tool := range tools.Array() {
		if d.tools == nil {
			if err := checkKeys(tool, "functionDeclarations"); err != nil {
				return fmt.Errorf("it offers a hosted tool: %w", err)
			}
			continue
		}
		if kind := tool.Get("type").Str; !slices.Contains(d.tools, kind) || depth > maxDepth || !tool.IsObject() {
			return fmt.Errorf("it offers the hosted tool %.64q", kind)
		}
		r.noteCacheMark(tool.Get("cache_control"))
		if err := checkKeys(tool); err != nil {
			return err
		}
		if err := d.checkTools(r, tool.Get("tools"), depth+1); err != nil {
			return err
		}
	}
	return nil
}

// checkParts checks messages, or parts of a message, and all the parts that they contain.
func (d *Dialect) checkParts(r *request, parts []gjson.Result, depth int) error {
	for _, part := range parts {
		if depth > maxDepth || part.IsArray() {
			return errors.New("its messages are nested too deeply")
		}
		inner, err := d.checkPart(d, r, part)
		if err != nil {
			return err
		}
		if err := d.checkParts(r, inner, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// checkTypedPart checks a part in the dialects in which each part specifies its type.
// It refuses the types, such as files, whose bytes do not bound their tokens.
func checkTypedPart(d *Dialect, r *request, part gjson.Result) ([]gjson.Result, error) {
	if !part.IsObject() {
		return nil, nil
	}
	kind := part.Get("type").Str
	allowed := slices.Contains(d.blocks, kind) || kind == "" && part.Get("role").Exists() // A message needs no type.
	if !allowed || part.Get("audio").Exists() {
		return nil, fmt.Errorf("it has content of type %.64q, which may be a file such as an image or a PDF", kind)
	}
	r.noteCacheMark(part.Get("cache_control"))
	if kind == "image" {
		r.imageAdjustment += imageAllowance - int64(len(part.Get("source.data").Raw))
	}
	if err := checkKeys(part); err != nil {
		return nil, err
	}
	return slices.Concat(part.Get("content").Array(), part.Get("output").Array()), d.checkTools(r, part.Get("tools"), 0)
}

// checkGeminiPart checks a part in Gemini's dialect, in which a part's keys show its type.
func checkGeminiPart(_ *Dialect, _ *request, part gjson.Result) ([]gjson.Result, error) {
	if checkKeys(part.Get("functionResponse"), "id", "name", "response") != nil || part.Get("inlineData").Exists() {
		return nil, errors.New("it contains a file, such as an image or a PDF")
	}
	err := checkKeys(part, "role", "parts", "text", "thought", "thoughtSignature", "functionCall", "functionResponse")
	return part.Get("parts").Array(), err
}
