#!/bin/sh
# Installs the .mod files, which Meson does not know of. usage: install-modules.sh FROM TO
set -eu
case $2 in
  /*) to=${DESTDIR:-}$2 ;;
  *) to=$MESON_INSTALL_DESTDIR_PREFIX/$2 ;;
esac
install -d "$to"
install -m 644 "$1"/*.mod "$to"
