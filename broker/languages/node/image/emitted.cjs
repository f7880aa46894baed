// Prints the JavaScript file that tsc made of a source file: emitted.cjs SOURCE OUTPUT_FOLDER
'use strict';

const fs = require('node:fs');
const path = require('node:path');

const [source, folder] = process.argv.slice(2).map((argument) => path.resolve(argument));
const stem = path.parse(source).name;

for (const name of fs.existsSync(folder) ? fs.readdirSync(folder, { recursive: true }) : []) {
  const map = path.join(folder, name);
  if (!/js\.map$/.test(map) || !path.basename(map).startsWith(`${stem}.`)) continue;
  const { sources } = JSON.parse(fs.readFileSync(map, 'utf8'));
  if (sources.some((listed) => path.resolve(path.dirname(map), listed) === source)) {
    console.log(map.replace(/\.map$/, ''));
    break;
  }
}
