package meter

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// This file says what a request may hold: only that whose cost its bytes and its output limit bound.

// only refuses an object that has a key twice, as servers differ on which counts, or that has one which is not listed, if any are.
func only(object gjson.Result, allowed ...string) error {
	var seen []string
	for key := range object.ForEach {
		if !object.IsObject() {
			break
		} else if allowed != nil && !slices.Contains(allowed, key.Str) || len(seen) > 100 || slices.Contains(seen, key.Str) || strings.HasPrefix(key.Str, "prompt_cache_") && allowed == nil {
			return fmt.Errorf("it sets %.64q", key.Str)
		}
		seen = append(seen, key.Str)
	}
	return nil
}

// imageAllowance is above the most that Anthropic counts for one image.
const imageAllowance = 5000

// typedPart is for the dialects in which each piece names its type. It refuses those, such as files, whose bytes do not bound their tokens.
func typedPart(d *Dialect, r *request, part gjson.Result) ([]gjson.Result, error) {
	if !part.IsObject() {
		return nil, nil
	}
	kind := part.Get("type").Str
	if !slices.Contains(d.blocks, kind) && (kind != "" || !part.Get("role").Exists()) || part.Get("audio").Exists() {
		return nil, fmt.Errorf("it holds content of type %.64q, as for a file such as an image or a PDF", kind)
	}
	if r.hourCache = r.hourCache || hourLong(part.Get("cache_control")); kind == "image" {
		r.beyondBytes += imageAllowance - int64(len(part.Get("source.data").Raw))
	}
	if err := only(part); err != nil {
		return nil, err
	}
	return slices.Concat(part.Get("content").Array(), part.Get("output").Array()), d.checkTools(r, part.Get("tools"), 0)
}

// hourLong reports whether a cache mark may be one for an hour.
func hourLong(mark gjson.Result) bool { return mark.Get("ttl").Exists() }

func geminiPart(_ *Dialect, _ *request, part gjson.Result) ([]gjson.Result, error) {
	if err := only(part.Get("functionResponse"), "id", "name", "response"); err != nil || part.Get("inlineData").Exists() {
		return nil, errors.New("it holds a file, such as an image or a PDF")
	}
	return part.Get("parts").Array(), only(part, words("role parts text thought thoughtSignature functionCall functionResponse")...)
}

// checkTools refuses those that the provider runs itself, each use of which is a further pass of the model.
func (d *Dialect) checkTools(r *request, tools gjson.Result, depth int) error {
	for _, tool := range tools.Array() {
		kind := tool.Get("type").Str
		if d.tools == nil {
			if err := only(tool, "functionDeclarations"); err != nil {
				return fmt.Errorf("it offers a hosted tool: %w", err)
			}
			continue
		}
		if !slices.Contains(d.tools, kind) || depth > maxDepth || !tool.IsObject() {
			return fmt.Errorf("it offers the hosted tool %.64q", kind)
		}
		r.hourCache = r.hourCache || hourLong(tool.Get("cache_control"))
		if err := cmp.Or(only(tool), d.checkTools(r, tool.Get("tools"), depth+1)); err != nil {
			return err
		}
	}
	return nil
}

// checkField refuses the settings that cost more than the listed price.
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
		r.hourCache = r.hourCache || hourLong(value)
	case "tools":
		return d.checkTools(r, value, 0)
	case "system", "systemInstruction", "instructions":
		return d.checkParts(r, value.Array(), 0)
	case "reasoning":
		return only(value, "effort", "summary", "context")
	case "thinking":
		r.thinks = value.Get("budget_tokens").Exists()
		return only(value, "type", "display", "budget_tokens", "block_binding")
	case "output_config":
		return only(value, "effort", "format", "task_budget")
	case "context_management":
		for _, edit := range value.Get("edits").Array() {
			if kind := edit.Get("type").Str; !strings.HasPrefix(kind, "clear_") || only(edit) != nil {
				return fmt.Errorf("it asks the server for %.64q", kind)
			}
		}
		return only(value, "edits")
	case "generationConfig":
		if count := value.Get("candidateCount"); count.Exists() && count.Raw != "1" {
			return errors.New(`it sets "candidateCount"`)
		}
		return only(value, words("maxOutputTokens candidateCount thinkingConfig temperature topP topK seed stopSequences presencePenalty frequencyPenalty "+
			"responseMimeType responseSchema responseJsonSchema")...)
	}
	return nil
}

const maxDepth = 8

func (d *Dialect) checkParts(r *request, parts []gjson.Result, depth int) error {
	for _, part := range parts {
		if depth > maxDepth || part.IsArray() {
			return errors.New("its messages are nested too deeply")
		}
		inner, err := d.part(d, r, part)
		if err == nil {
			err = d.checkParts(r, inner, depth+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
