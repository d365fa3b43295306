# Nothing installed holds PREFIX: each part finds the others from its own place, so the tree can
# be moved.

# One shell word, whatever the path holds. A leading ~ is one that the user's shell left alone.
INSTALL_ROOT = '$(subst ','\'',$(DESTDIR)$(if $(filter ~/%,$(firstword $(PREFIX))),$(subst ~/,$(HOME)/,$(PREFIX)),$(PREFIX)))'

BUNDLED_PLUGINS := $(patsubst plugins/%/module.mk,%,$(filter-out plugins/primitives/%, \
  $(wildcard plugins/*/module.mk)))
INSTALL_HEADERS := $(wildcard abi/tenon/*.h core/include/tenon/*.h)
INSTALL_BINDINGS := $(wildcard examples/bindings/*.json)
INSTALL_DOCS := $(wildcard LICENSE README.md)
INSTALL_PAGES := $(wildcard docs/*)
# Each is made from mk/packaging/NAME.in.
INSTALL_FILLED := lib/pkgconfig/tenon.pc lib/pkgconfig/tenon-plugin.pc \
  lib/cmake/tenon/tenon-config.cmake lib/cmake/tenon/tenon-config-version.cmake
# The loader searches /usr/lib by itself, and distributions forbid a run path there.
INSTALL_RPATH = $(if $(filter /usr /usr/,$(PREFIX)),,-Wl$(COMMA)-rpath$(COMMA)$${libdir})
COMMA := ,

# $(call install_files,MODE,FOLDER,FILES)
install_files = $(if $(strip $(3)),$(Q)install -D -m $(1) -t $(INSTALL_ROOT)/$(2) $(3))

.PHONY: install uninstall dist

install: all ## install under PREFIX (/usr/local), staged in DESTDIR if that is set
	$(call install_files,755,bin,$(TENON))
	$(call install_files,755,lib,$(LIBTENON_FILE) $(wildcard $(ORT_PROVIDER)))
	$(call install_files,755,lib/tenon,$(TRIAL))
	$(call install_files,755,lib/tenon/plugins,$(filter $(PLUGIN_DIR)/%,$(PRODUCTS)))
	$(call install_files,644,include/tenon,$(INSTALL_HEADERS))
	$(call install_files,644,share/tenon/bindings,$(INSTALL_BINDINGS))
	$(call install_files,644,share/doc/tenon,$(INSTALL_DOCS))
	$(call install_files,644,share/doc/tenon/docs,$(INSTALL_PAGES))
	$(Q)ln -sf $(notdir $(LIBTENON_FILE)) $(INSTALL_ROOT)/lib/$(SONAME)
	$(Q)ln -sf $(SONAME) $(INSTALL_ROOT)/lib/libtenon.so
	$(Q)set -e; for file in $(INSTALL_FILLED); do \
	  text=$$(sed -e 's/@VERSION@/$(VERSION)/' -e 's/@SONAME@/$(SONAME)/' \
	    -e 's/@RPATH@/$(INSTALL_RPATH)/' "mk/packaging/$${file##*/}.in"); \
	  install -D -m 644 /dev/null $(INSTALL_ROOT)/"$$file"; \
	  printf '%s\n' "$$text" > $(INSTALL_ROOT)/"$$file"; \
	done
	@echo Installed Tenon $(VERSION) in $(INSTALL_ROOT)

INSTALLED_FILES = bin/tenon lib/libtenon.so lib/$(SONAME) lib/$(notdir $(LIBTENON_FILE)) \
  lib/$(notdir $(ORT_PROVIDER)) \
  lib/tenon/$(notdir $(TRIAL)) $(BUNDLED_PLUGINS:%=lib/tenon/plugins/libtenon_%.so) \
  $(addprefix include/tenon/,$(notdir $(INSTALL_HEADERS))) \
  $(addprefix share/tenon/bindings/,$(notdir $(INSTALL_BINDINGS))) \
  $(addprefix share/doc/tenon/,$(INSTALL_DOCS) $(INSTALL_PAGES)) $(INSTALL_FILLED)
INSTALLED_FOLDERS := lib/tenon/plugins lib/tenon lib/cmake/tenon include/tenon \
  share/tenon/bindings share/tenon share/doc/tenon/docs share/doc/tenon

uninstall: ## remove what install put under PREFIX; other vendors' plugins stay
	$(Q)for file in $(INSTALLED_FILES); do rm -f $(INSTALL_ROOT)/"$$file" || exit; done
	$(Q)for folder in $(INSTALLED_FOLDERS); do [ ! -d $(INSTALL_ROOT)/"$$folder" ] || \
	  rmdir --ignore-fail-on-non-empty $(INSTALL_ROOT)/"$$folder" || exit; done
	@echo Removed Tenon from $(INSTALL_ROOT)

DIST_FILE := $(BUILD)/dist/tenon-$(VERSION).tar.gz

# An unpacked release has no git to ask, so there it takes all but what builds leave behind.
dist: ## pack the sources as build/dist/tenon-VERSION.tar.gz
	@mkdir -p $(dir $(DIST_FILE))
	$(Q)if [ -e .git ]; then git ls-files -z; else \
	  find . \( -samefile $(BUILD) -o -path ./build -o -path ./dist -o -name __pycache__ \
	    -o -name '*.egg-info' -o -name '.*_cache' \) -prune -o ! -type d -printf '%P\0' | sort -z; \
	fi > $(DIST_FILE).list
	$(Q)tar --null --files-from $(DIST_FILE).list --owner=0 --group=0 --numeric-owner \
	  --transform 's,^,tenon-$(VERSION)/,S' -czf $(DIST_FILE).new
	$(Q)mv $(DIST_FILE).new $(DIST_FILE) && rm $(DIST_FILE).list
	@echo Wrote $(DIST_FILE)
