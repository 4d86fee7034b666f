package toolchain

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"github.com/beevik/etree"

	"pawl/internal/text"
)

// parseMavenXML returns the root element of one of Maven's files, without comments and indentation.
func parseMavenXML(data []byte, root string) (*etree.Element, error) {
	source, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	doc := etree.NewDocument()
	doc.ReadSettings.Entity = xml.HTMLEntity // Maven accepts these, and they are common in the names of developers.
	if err := doc.ReadFromString(source); err != nil {
		return nil, err
	}
	if roots := doc.ChildElements(); len(roots) != 1 || roots[0].Tag != root {
		return nil, fmt.Errorf("the root element is not <%s>", root)
	}
	compactXML(doc.Root())
	return doc.Root(), nil
}

// compactXML leaves an element with either its child elements or its trimmed text.
func compactXML(e *etree.Element) {
	var content strings.Builder
	for _, token := range e.Child {
		if data, ok := token.(*etree.CharData); ok {
			content.WriteString(data.Data)
		}
	}
	children := e.ChildElements()
	setChildren(e, children)
	for _, child := range children {
		compactXML(child)
	}
	if len(children) == 0 {
		e.SetText(strings.TrimSpace(content.String()))
	}
}

// setChildren replaces the content of an element. The children must belong to that element or to none.
func setChildren(e *etree.Element, children []*etree.Element) {
	for len(e.Child) > 0 {
		e.RemoveChildAt(len(e.Child) - 1)
	}
	for _, child := range children {
		e.AddChild(child)
	}
}

// removeChildren removes the child elements for which remove returns true.
func removeChildren(e *etree.Element, remove func(*etree.Element) bool) {
	setChildren(e, slices.DeleteFunc(e.ChildElements(), remove))
}

// keepChildren removes the child elements that have none of the given names.
func keepChildren(e *etree.Element, tags ...string) {
	removeChildren(e, func(child *etree.Element) bool { return !slices.Contains(tags, child.Tag) })
}

// childText returns the text of a child element, or "" if there is none.
func childText(e *etree.Element, tag string) string {
	return e.NotNil().SelectElement(tag).NotNil().Text()
}

// formatXML returns an element on one line.
func formatXML(e *etree.Element) string {
	var out strings.Builder
	e.WriteTo(&out, &etree.WriteSettings{})
	return out.String()
}
