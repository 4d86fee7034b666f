// Package toolchain holds everything that Pawl knows about programming languages and their tools: how a project is
// set up and tested, what its tools need in order to work in a sandbox, and which of its files decide the tests.
//
// Each language is one [Toolchain] value in a file of its own. Other code reads those values through [All],
// [Collect] and [Pattern], and names no language.
//
// # Adding a toolchain
//
//  1. Copy rust.go, which is a short and complete example, to a file that is named after the new toolchain.
//  2. Fill in the fields that apply. Each is documented in toolchain.go, and an empty field means "nothing special".
//     If generic.go has partial support for the language, move those entries to the new file.
//  3. Add the value to the list in all.go.
//  4. Add a case to TestDetect, and run this package's tests. TestEveryToolchainIsComplete reports what is missing.
//
// To teach Pawl a new kind of fact about every language, add a field to the part of [Toolchain] that covers the topic.
package toolchain
