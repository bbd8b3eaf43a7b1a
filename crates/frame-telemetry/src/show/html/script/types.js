// The data that `data.rs` writes into the page. This file has only types, and is not in the page.

/**
 * @typedef {object} Page
 * @property {string} title
 * @property {[string, string][]} facts
 * @property {Table[]} tables
 * @property {number | null} saved_at When a game saved it, in milliseconds since 1970.
 * @property {Run[]} runs
 */

/** @typedef {{ heading: string, header: string[], rows: string[][] }} Table */

/**
 * @typedef {object} Run
 * @property {string} label
 * @property {string | null} totals
 * @property {string[]} warnings
 * @property {[string, string][]} figures
 * @property {{ title: string, meaning: string, items: Finding[] }[]} sections
 * @property {Table[]} tables
 * @property {number} frames
 * @property {number} warmup_frames
 * @property {boolean} is_unfinished
 * @property {Record<"process_bytes" | "heap_bytes" | "gpu_bytes", number | null>} memory
 * @property {Holder[]} holders
 * @property {{ title: string, unit: Unit, points: { frame: number, mean: number, max: number }[] }[]} charts
 * @property {Audit | null} audit
 * @property {Census | null} census
 */

/** @typedef {"bytes" | "count" | "ms"} Unit */
/** @typedef {"heap" | "entities" | "assets" | "gpu" | "process"} Memory */
/** @typedef {(number | [value: number, times: number])[]} Runs A history, with its repeats folded. */

/**
 * @typedef {object} Finding
 * @property {string} figure
 * @property {string} name
 * @property {string[]} details
 * @property {boolean} is_the_games_own
 * @property {boolean} is_minor
 * @property {string} fix
 * @property {string[]} also
 * @property {number[]} history
 * @property {number | null} frame
 * @property {number | null} stack
 * @property {string[]} callers
 */

/**
 * @typedef {object} Holder
 * @property {Memory} memory
 * @property {string} name
 * @property {number | null} count
 * @property {number} bytes
 * @property {number} [gpu_bytes]
 * @property {string} [within]
 */

/** @typedef {{ first_frame: number, frames: number, frames_per_sample: number }} Sampling */
/** @typedef {Sampling & { rows: Row[], has_live_bytes: boolean, stacks: Stacks }} Audit */

/**
 * @typedef {object} Heap What a row and a site both have.
 * @property {boolean} is_the_games_own
 * @property {number} total
 * @property {number} live_bytes
 * @property {number} growth_bytes
 * @property {Runs} [live_history]
 * @property {Runs} [live_at_visits]
 */

/**
 * @typedef {object} RowFields
 * @property {string} name
 * @property {string} kind
 * @property {boolean} is_nested
 * @property {number} mean
 * @property {number} mean_bytes
 * @property {number} mean_ms
 * @property {number} worst_frame
 * @property {number} peak_bytes
 * @property {Site[]} [sites]
 */

/** @typedef {Heap & RowFields} Row */
/** @typedef {{ function: string, file: string | null, line: number | null }} Place */
/** @typedef {Heap & Place & { from?: Place, stack?: number, callers?: Place[] }} Site */

/**
 * @typedef {object} Stacks
 * @property {string[]} names
 * @property {[name: number, file: number | null, line: number | null, isOwn: boolean][]} code
 * @property {[caller: number | null, code: number][]} nodes
 * @property {[row: number, node: number, calls: number, live: number, growth: number][]} weights
 */

/**
 * @typedef {object} CensusFields
 * @property {Group[]} groups
 * @property {Record<string, { path: string, group: number }>} assets
 * @property {string[]} states
 * @property {{ state: number, first_frame: number, end: number | null }[]} visits
 * @property {Record<"process_bytes" | "heap_bytes" | "gpu_bytes" | "own_bytes" | "state", number[]>} timeline
 * @property {History} heap
 */

/** @typedef {Sampling & CensusFields} Census */
/** @typedef {{ now: number, samples?: Runs, visits?: Runs }} History */

/**
 * @typedef {object} Group
 * @property {Memory} memory
 * @property {string} name
 * @property {string} [system]
 * @property {Place} [place]
 * @property {boolean} is_the_games_own
 * @property {number} count
 * @property {number} heap_bytes
 * @property {number} gpu_bytes
 * @property {History} counts
 * @property {History} bytes
 */

export {};
