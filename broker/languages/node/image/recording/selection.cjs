// Which code is recorded, given the files and the names that the caller asked for.
'use strict';

const path = require('node:path');

const OWN_FOLDER = `${path.dirname(__dirname)}/`;
const PACKAGE = /^.*\/(?:node_modules|vendor)\/((?:@[^/]+\/)?[^/]+)/;
const WORKSPACE = '';

class Selection {
  #options;

  constructor(options) {
    this.#options = options;
  }

  // Whether a script may have code that is recorded. A source map may lead to any of the workspace's files.
  covers(file, code) {
    const { workspace, names } = this.#options;
    const home = this.#homeOf(file);
    if (home === undefined) return false;
    if (this.#pathsOf(file).length) return true;
    if (home !== WORKSPACE) return names.some((name) => `${name}.`.startsWith(`${home}.`));
    return workspace || names.length > 0 || code.includes('sourceMappingURL=');
  }

  // A function is recorded if it has `words`, or else beneath one that `brings` its home.
  judge({ name, file }) {
    const { workspace, names, tests } = this.#options;
    const home = this.#homeOf(file);
    const isPackage = home !== WORKSPACE;
    const paths = this.#pathsOf(file);
    const owners = [home, file.replace(/\.\w+$/, '').replaceAll('/', '.')];
    const full = [name, name.replace(/\.?[^.]*$/, '')].flatMap((own) => owners.map((owner) => `.${owner}.${own}`));
    const named = names.filter((word) => full.some((candidate) => candidate.endsWith(`.${word}`)));
    const whole = isPackage ? names.filter((word) => word === home) : workspace ? ['*'] : [];
    return {
      words: [...new Set([...paths, ...whole, ...named])],
      isPackage,
      brings: named.length > 0,
      skipsLoading: tests && !paths.length,
    };
  }

  // A package's name, WORKSPACE, or undefined for a file that is never recorded.
  #homeOf(file) {
    const { root } = this.#options;
    if (file.startsWith(OWN_FOLDER)) return undefined;
    const isInside = file.startsWith(`${root}/`);
    return PACKAGE.exec(isInside ? file.slice(root.length) : file)?.[1] ?? (isInside ? WORKSPACE : undefined);
  }

  // A folder does not bring the packages that are installed in it.
  #pathsOf(file) {
    const has = (chosen) => `${file}/`.startsWith(`${chosen}/`) && !file.includes('/node_modules/', chosen.length);
    return Object.keys(this.#options.paths).filter((word) => has(this.#options.paths[word]));
  }
}

module.exports = { Selection };
