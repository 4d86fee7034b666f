package outline_test

import (
	"slices"
	"strings"
	"testing"

	"pawl/internal/outline"
	"pawl/internal/toolchain"
)

func outlineOf(file, source string) outline.Outline {
	return toolchain.ForSource(file).Source.Language.Outline(source)
}

func TestEdits(t *testing.T) {
	for _, c := range []struct {
		file, source string
		want         []string
	}{
		{"a.go", `package a
import "log"
type T [4]int
func f(on bool, n int) (int, error) {
	log.Printf("%d", n+1)
	if on {
		return 0, nil
	}
	m := n - 1
	m++
	defer g("a" + s)
	return m, nil
}`, []string{
			"on => !(on)", "return 0, nil => ;", "0 => 1+0", "0 => 1", "- => +", "1 => 2",
			"m++ => ;", "++ => --", `defer g("a" + s) => ;`,
		}},
		{"a.sh", "#!/bin/sh\nset -e\necho a >&2\n[ \"$1\" -lt 2 ] && exit\necho $(($1 * $2))\n", []string{
			"-lt => -ge", "-lt => -le", "echo $(($1 * $2)) => :", "* => +",
		}},
		{"a.py", `"""a + b"""
from x import (a,
    b)
@overload
def f(a: int, strict: bool = True,
      n: int = 3) -> Literal[False]: ...
def f(a):
    """a < b"""
    logger.info("%d",
        a + b)
    if log.isEnabledFor(DEBUG):
        logging.getLogger("a").debug(a - 1)
    total = g()
    total = h(total,
        a)
    assert a
    if not a:
        return
    self.a = a
    return
`, []string{"total = h(total,\n        a) => pass", "not a => not (not a)", "return => pass", "self.a = a => pass"}},
		{"a.ts", `import { a } from 'a'
export interface A {
  on: true
}
class B {
  run(x) {
    console.warn(x + y)
    const o = {
      f(x) {},
      g: h(x),
    }
    if (/[(]/.test(x)) {
      x.a()
        .b()
    }
    return o
  }
}`, []string{"/[(]/.test(x) => !(/[(]/.test(x))", "x.a()\n        .b() => ;", "return o => ;"}},
		{"A.java", `import a.*;
class A {
  @Size(max = 3) List<String> names = new ArrayList<>();
  int f(int i) {
    LOG.debug("i" + (i + j));
    if (LOG.isDebugEnabled()) {
    }
    int j = i;
    if (i >= j && ok()) {
      throw new E("a" + i);
    }
    this.n = j;
    return j;
  }
}`, []string{">= => <", ">= => >", "&& => ||", `throw new E("a" + i); => ;`, "this.n = j; => ;"}},
		{"A.kt", "fun f(a: Int): Int {\n    val b = a * c\n    items.add(b)\n    return b\n}\n", []string{
			"* => +", "items.add(b) => ;",
		}},
		{"a.cpp", `#define MAX (1 + 2)
void f(char * p, T&& t, std::vector<int> v) {
    char * q;
    fprintf(stderr, "%d", a + b);
    *p = a * b;
    if (!p)
        return;
    p->next = v[n - 1];
}`, []string{
			"*p = a * b; => ;", "* => +", "!p => !(!p)", "return; => ;", "p->next = v[n - 1]; => ;", "- => +", "1 => 2",
		}},
		{"a.rs", `#[derive(Debug)]
fn f(v: &mut Vec<u8>) -> bool {
    debug!("{}", a + b);
    let g = || done();
    if let Some(x) = v.pop() {
        v.push(x);
    }
    if v.is_empty() { ok() } else { no() }
}
#[test]
fn t() { assert!(a == b); }
`, []string{"v.push(x); => ;", "v.is_empty() => !(v.is_empty())"}},
	} {
		var got []string
		for _, edit := range outlineOf(c.file, c.source).Edits {
			got = append(got, c.source[edit.Start:edit.End]+" => "+edit.Text)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s:\ngot  %q\nwant %q", c.file, got, c.want)
		}
	}
}

func TestCodeHasNoCommentsAndKeepsStrings(t *testing.T) {
	for _, c := range []struct{ file, source, want string }{
		{"a.go", "//go:build a\n\n// b\npackage a /* c */\nvar s = \"// d\"", `//go:build a package a var s = "// d"`},
		{"a.py", "def f():\n  '''a'''\n  g(\n  '''b''') # c", "def f(): g( '''b''')"},
		{"a.sh", "#!/bin/sh\n# a\necho '# b'", "#!/bin/sh echo '# b'"},
		{"a.c", "#if A // b\nchar *s = \"/* c */\";", `#if A char *s = "/* c */";`},
	} {
		if got := strings.Join(strings.Fields(outlineOf(c.file, c.source).Code), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.file, got, c.want)
		}
	}
}

func TestTestsInRustSource(t *testing.T) {
	want := []string{
		"/// Doc.\n#[ignore]\n#[test]\nfn a() { f(\"}\"); }",
		"#[cfg(test)]\nmod more;",
		"#[cfg(all(test, unix))]\nmod tests {\n    #[test]\n    fn b() {}\n}",
	}
	source := "fn f() {}\n" + strings.Join(want, "\nfn g() {}\n") + "\nfn last() {}\n"
	var got []string
	for _, span := range outlineOf("a.rs", source).Tests {
		got = append(got, source[span.Start:span.End])
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
