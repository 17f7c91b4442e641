PREFIX ?= /usr/local
LIBDIR ?= lib
DIST ?= dist
PYTHON ?= python3

.PHONY: install deb wheel sdist

install: all ## install under PREFIX (/usr/local), and below DESTDIR if that is set
	@meson configure build --prefix="$$(realpath -ms '$(PREFIX)')" --libdir='$(LIBDIR)' >/dev/null
	@ninja -C build >/dev/null
	DESTDIR='$(if $(DESTDIR),$(shell realpath -m '$(DESTDIR)'))' meson install -C build --quiet --no-rebuild $(INSTALL_FLAGS)
	@case '$(DESTDIR):$(PREFIX)' in :/usr|:/usr/local) ldconfig || true ;; esac

deb: ## build a Debian package in dist/
	@packaging/make-deb '$(DIST)'

wheel sdist: ## build the Python wheel, or its source archive, in dist/
	@$(PYTHON) packaging/backend.py $@ '$(DIST)'
