# make            build the binaries that ship
# make install    install them, the man pages, the completions and the timer under PREFIX
# make uninstall  remove those again; snapshots and the agents' hooks stay
# make dist, deb  build a tarball, or a Debian package, in dist/; both need jq
# make test, demo, bench

PREFIX ?= /usr/local
CARGO ?= cargo
CARGO_TARGET_DIR ?= target
# To install or package binaries that are already built, name their directory.
PREBUILT ?=

bindir = $(PREFIX)/bin
datadir = $(PREFIX)/share
mandir = $(datadir)/man
docdir = $(datadir)/doc/oops-toolkit
bashdir = $(datadir)/bash-completion/completions
fishdir = $(datadir)/fish/vendor_completions.d
zshdir = $(datadir)/zsh/site-functions
unitdir = $(datadir)/systemd/user

version := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
release := oops-toolkit-$(version)-$(shell uname -sm | tr 'A-Z ' 'a-z-')
tools := $(basename $(notdir $(wildcard src/bin/oops-*.rs)))
built := $(or $(PREBUILT),$(CARGO_TARGET_DIR)/dist)
texts := README.md LICENSE-APACHE LICENSE-MIT
units := oops-prune.service oops-prune.timer
examples := crontab oops-prune.plist

host = $(shell rustc -vV | sed -n 's/^host: //p')
static = $(if $(filter Linux,$(shell uname -s)),-C target-feature=+crt-static)
as_root = --numeric-owner $(if $(findstring GNU,$(shell tar --version)),--owner 0 --group 0,--uid 0 --gid 0)

.PHONY: all install uninstall dist deb test demo bench

all: $(built)/oops

# Make decides whether to call cargo, so that `make && sudo make install` needs none for root.
ifeq ($(PREBUILT),)
$(built)/oops: Cargo.toml Cargo.lock $(wildcard oops-*/Cargo.toml) $(shell find src oops-*/src -type f)
	$(CARGO) build --locked --profile dist
	touch $@
endif

# $(call put,MODE,FILES,DIRECTORY)
put = (umask 022 && mkdir -p "$(DESTDIR)$3") && install -m $1 $2 "$(DESTDIR)$3"
# $(call remove,FILES,DIRECTORY)
remove = for file in $(notdir $1); do rm -f "$(DESTDIR)$2/$$file" || exit; done

install: all
	$(call put,755,$(addprefix $(built)/,oops $(tools)),$(bindir))
	$(call put,644,man/*.1,$(mandir)/man1)
	$(call put,644,man/*.5,$(mandir)/man5)
	$(call put,644,man/*.7,$(mandir)/man7)
	$(call put,644,$(texts),$(docdir))
	$(call put,644,docs/*.md,$(docdir)/docs)
	$(call put,644,$(addprefix packaging/schedule/,$(examples)),$(docdir)/examples)
	$(call put,644,$(addprefix packaging/schedule/,$(units)),$(unitdir))
	$(call put,644,completions/_oops,$(zshdir))
	$(call put,644,completions/oops.bash,$(bashdir))
	$(call put,644,completions/oops.fish,$(fishdir))
	for tool in $(tools); do \
	    ln -sf oops.bash "$(DESTDIR)$(bashdir)/$$tool.bash" && \
	    ln -sf oops.fish "$(DESTDIR)$(fishdir)/$$tool.fish" || exit; \
	done

uninstall:
	$(call remove,oops $(tools),$(bindir))
	$(call remove,$(wildcard man/*.1),$(mandir)/man1)
	$(call remove,$(wildcard man/*.5),$(mandir)/man5)
	$(call remove,$(wildcard man/*.7),$(mandir)/man7)
	$(call remove,$(texts),$(docdir))
	$(call remove,$(wildcard docs/*.md),$(docdir)/docs)
	$(call remove,$(examples),$(docdir)/examples)
	$(call remove,$(units),$(unitdir))
	$(call remove,_oops,$(zshdir))
	$(call remove,$(addsuffix .bash,oops $(tools)),$(bashdir))
	$(call remove,$(addsuffix .fish,oops $(tools)),$(fishdir))
	rmdir "$(DESTDIR)$(docdir)/docs" "$(DESTDIR)$(docdir)/examples" "$(DESTDIR)$(docdir)" 2>/dev/null || true

# The tarball is a prefix: tar -xf dist/*.tar.gz --strip-components 1 -C ~/.local
# On Linux it is static, so that it runs in any container. --target keeps that flag from the build's own macros.
dist:
ifeq ($(PREBUILT),)
	RUSTFLAGS="$(RUSTFLAGS) $(static)" $(CARGO) build --locked --profile dist --target $(host)
endif
	rm -rf dist/$(release)
	$(MAKE) install DESTDIR=dist/$(release) PREFIX= PREBUILT=$(or $(PREBUILT),$(CARGO_TARGET_DIR)/$(host)/dist)
	packaging/notices $(if $(static),--static) > dist/$(release)/share/doc/oops-toolkit/NOTICES
	COPYFILE_DISABLE=1 tar -czf dist/$(release).tar.gz $(as_root) -C dist $(release)
	rm -r dist/$(release)

deb: all
	rm -rf dist/deb
	$(MAKE) install DESTDIR=dist/deb PREFIX=/usr zshdir=/usr/share/zsh/vendor-completions unitdir=/usr/lib/systemd/user
	packaging/notices > dist/deb/usr/share/doc/oops-toolkit/NOTICES
	packaging/debian/build dist/deb $(version) dist
	rm -r dist/deb

test:
	$(CARGO) test

demo:
	$(CARGO) build --locked
	docs/demo.sh $(CARGO_TARGET_DIR)/debug

# It measures what `cargo install` gives.
bench:
	$(CARGO) build --locked --release
	python3 bench/run.py $(CARGO_TARGET_DIR)/release
