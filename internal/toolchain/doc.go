// Package toolchain holds everything that Pawl knows about programming languages and their tools: how a project is
// set up and tested, what its tools need in order to work in a sandbox, and which files are its tests and test
// settings.
//
// Each language is one [Toolchain] value in a file of its own. Other code reads those values through [All],
// [Collect] and [Regexp], and names no language.
//
// # Adding a toolchain
//
//  1. Copy rust.go, which is a short and complete example, to a file that is named after the new toolchain.
//  2. Fill in the fields that apply. Each is documented in toolchain.go, and an empty field means "nothing special".
//     If generic.go has partial support for the language, move those entries to the new file. Entries that several
//     build tools share, such as JAVA_HOME for Maven and Gradle, get a value of their own, as in jvm.go.
//  3. Add the value to the list in all.go, after the last language and before makeToolchain, which is the fallback.
//  4. If a manifest also has test settings, give it a [Splicer]. Those in splice.go handle JSON, TOML and files with
//     sections, and mavensplice.go shows one for another format. Likewise, registry.go can remove credentials only
//     from settings of the form NAME=VALUE, so a file in another format needs a parser, as in mavensettings.go.
//  5. Add a case to TestDetect, and run this package's tests. TestEveryToolchainIsComplete reports what is missing.
//  6. Add a small real project to cmd/pawl/testdata/toolchains, and add the language to the lists in the manual.
//
// The order of the toolchains decides the order of setup commands, of gates and of directories on PATH, which are part
// of stored digests. Changing the order or moving an entry can change those digests. Pawl then runs setup and the
// base's gates again instead of reusing their results.
//
// The loop that updates dependencies is separate: it reads lockfiles and asks registries in package pattern/deps.
//
// To teach Pawl a new kind of fact about every language, add a field to the part of [Toolchain] that covers the topic.
package toolchain
