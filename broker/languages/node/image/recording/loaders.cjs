// Has scripts instrumented at the places where Node compiles them, and so after whatever else transforms them.
'use strict';

const Module = require('node:module');
const { fileURLToPath, pathToFileURL } = require('node:url');
const vm = require('node:vm');
const { MessageChannel, isMainThread, receiveMessageOnPort } = require('node:worker_threads');
const { remember } = require('./realms.cjs');

const toFile = (name) => (name?.startsWith('file:') ? fileURLToPath(name) : name);

function hookCommonJs(rewrite) {
  const compile = Module.prototype._compile;
  Module.prototype._compile = function _compile(code, file, ...rest) {
    const result = rewrite(code, file, { format: rest[0] });
    remember(file, result);
    if (result !== code) remember(pathToFileURL(file).href, result);
    return compile.call(this, result, file, ...rest);
  };
}

// What a `load` hook is to return. CommonJS that `require` loads is left for `_compile`.
function rewriteLoaded(url, loaded, rewrite) {
  const { format, source } = loaded;
  if (!url.startsWith('file:') || !source || !/^module/.test(format)) return loaded;
  const code = typeof source === 'string' ? source : new TextDecoder().decode(source);
  const result = rewrite(code, fileURLToPath(url), { format });
  return result === code ? loaded : { ...loaded, source: result };
}

// The hook that was registered last has the last word, so ours follows each of the program's.
function hookModules(rewrite) {
  const { registerHooks } = Module;
  function load(url, context, next) {
    const loaded = next(url, context);
    const result = rewriteLoaded(url, loaded, rewrite);
    if (result !== loaded) remember(url, result.source);
    return result;
  }
  let ours = registerHooks({ load });
  Module.registerHooks = (hooks) => {
    const theirs = registerHooks(hooks);
    ours.deregister();
    ours = registerHooks({ load });
    return theirs;
  };
}

// Before Node 22.15, hooks run in a thread of their own. Returns a function that takes in what that has to tell.
function hookModulesInThread(options, note) {
  const { register } = Module;
  const ports = [];
  function follow() {
    const { port1, port2 } = new MessageChannel();
    const url = `${pathToFileURL(__dirname)}/thread-hooks.mjs?${ports.push(port1)}`;
    register(url, { data: { options, port: port2 }, transferList: [port2] });
  }
  follow();
  Module.register = (...given) => {
    register(...given);
    follow();
  };
  return () => {
    for (const port of ports) {
      for (let told; (told = receiveMessageOnPort(port)?.message);) {
        if (told.note) note(...told.note);
        else remember(told.url, told.source);
      }
    }
  };
}

// Jest and Vitest compile their modules with node:vm.
function hookVm(rewrite, prepareContext) {
  const { Script, SourceTextModule, compileFunction, runInContext, runInThisContext } = vm;
  function rewritten(code, given, how) {
    const options = typeof given === 'string' ? { filename: given } : (given ?? {});
    const name = options.filename ?? options.identifier;
    if (typeof name !== 'string' || options.cachedData) return code;
    const result = rewrite(code, toFile(name), { ...how, columnOffset: options.columnOffset });
    if (typeof result === 'string') remember(name, result, options);
    const context = options.parsingContext ?? options.context;
    if (result !== code && context) prepareContext(context);
    return result;
  }
  const constructing = (Class, how, onChanged) =>
    new Proxy(Class, {
      construct(_, [code, options], target) {
        const result = rewritten(code, options, how);
        const made = Reflect.construct(Class, [result, options], target);
        if (result !== code) onChanged?.(made);
        return made;
      },
    });
  vm.Script = constructing(Script, { isScript: true }, (script) => {
    script.runInContext = (context, options) => {
      prepareContext(context);
      return Script.prototype.runInContext.call(script, context, options);
    };
  });
  if (SourceTextModule) vm.SourceTextModule = constructing(SourceTextModule, { format: 'module' });
  vm.compileFunction = (code, names, options) => compileFunction(rewritten(code, options, {}), names, options);
  vm.runInContext = (code, context, options) => {
    const result = rewritten(code, options, { isScript: true });
    if (result !== code) prepareContext(context);
    return runInContext(result, context, options);
  };
  vm.runInThisContext = (code, options) => runInThisContext(rewritten(code, options, { isScript: true }), options);
}

// Returns a function to call before each module runs.
function hookLoaders(options, rewrite, prepareContext, note) {
  let catchUp;
  hookCommonJs(rewrite);
  hookVm(rewrite, prepareContext);
  if (Module.registerHooks) hookModules(rewrite);
  else if (Module.register && isMainThread) catchUp = hookModulesInThread(options, note);
  Module.syncBuiltinESMExports();
  return catchUp;
}

module.exports = { hookLoaders, rewriteLoaded };
