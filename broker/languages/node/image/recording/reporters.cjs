// Has tap and tape tell the recorder of a failed assertion, for which they throw nothing.
'use strict';

const { CLOSE, OPEN, PREFIX } = require('../scripts/insertions.cjs');
const { REPORTERS } = require('../scripts/locations.cjs');

function reportFailures(code, file) {
  const reporter = REPORTERS.find((candidate) => candidate.file.test(file));
  if (!reporter) return code;
  const told = `${OPEN}if (${reporter.condition}) ${PREFIX}.fail(${reporter.message});${CLOSE}`;
  return code.replace(reporter.head, (head) => head + told);
}

module.exports = { reportFailures };
