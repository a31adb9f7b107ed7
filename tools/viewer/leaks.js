// The page of `besom leaks`. Its data is the JSON report of docs/leaks.md, with frames shared.

/**
 * @typedef {Amount & { kind: string, allocator: string, address: string, pids: number[], stack: number[] }} LeakSite
 * @typedef {{ program: string, pid: number, leaked_blocks: number, leaked_bytes: number }} LeakProcess
 *
 * @typedef {object} LeakReport
 * @property {string} program
 * @property {number} pid
 * @property {number} sample_bytes
 * @property {LeakProcess[]} processes
 * @property {(Amount & { name: string, file: string, line: number })[]} suppressions
 * @property {LeakSite[]} sites the largest first
 * @property {CallFrame[]} frames
 */

const leaks = /** @type {LeakReport} */ (pageData());

const SITES_OPEN_AT_FIRST = 3;

/** @param {object} owner @param {string} prefix of its two keys @returns {Amount} */
function amountIn(owner, prefix) {
    const numbers = /** @type {Record<string, number>} */ (owner);
    return {blocks: numbers[`${prefix}_blocks`], bytes: numbers[`${prefix}_bytes`]};
}

/** @param {LeakSite} site */
function framesOfSite(site) {
    return site.stack.map(place => leaks.frames[place]);
}

/** @param {LeakSite} site */
function describeSite(site) {
    const about = leaks.sample_bytes && site.stack.length ? "About " : "";
    const first = leaks.processes.find(process => process.pid === site.pids[0]);
    return [
        about + formatAmount(site),
        site.allocator && ` from ${site.allocator}`,
        site.address && `, ${site.blocks === 1 ? "at" : "such as"} ${site.address}`,
        leaks.processes.length > 1 ? `, in ${first?.program} (process ${site.pids[0]})` : "",
        site.pids.length > 1 ? ` and ${site.pids.length - 1} more` : "",
        ".",
    ].join("");
}

/** @param {LeakSite} site @param {number} place in the list */
function siteRow(site, place) {
    const frames = framesOfSite(site);
    const label = frames.length ? siteLabel(frames) : {name: "Without a stack", place: ""};
    return html(
        "details", {class: "site", ...place < SITES_OPEN_AT_FIRST ? {open: ""} : {}},
        html(
            "summary", {},
            html("span", {class: "kind"}, kindIcon(site.kind), KINDS[site.kind].name), " ",
            html(
                "span", {class: "name"}, html("code", {}, label.name), " ",
                html("span", {class: "note"}, label.place)),
            " ", html("span", {class: "count note"}, formatCount(site.blocks, "block")), " ",
            html("b", {class: "size"}, formatBytes(site.bytes)),
            sizeBar(site.kind, site.bytes / leaks.sites[0].bytes)),
        html("p", {}, describeSite(site)), stackList(frames));
}

function sitesCard() {
    const list = html("div", {id: "sites"});
    const [filters, more] = filteredList(list, leaks.sites, "site", leaks.frames, siteRow);
    return html(
        "section", {class: "card wide"},
        html("header", {}, html("h2", {}, "Where the leaks were allocated"), filters), list, more);
}

/** @param {string} title @param {string} heading @param {[string, Amount][]} rows */
function amountsCard(title, heading, rows) {
    const body = html("tbody", {id: title.toLowerCase()});
    for (const [name, {blocks, bytes}] of rows) {
        body.append(html(
            "tr", {}, html("td", {class: "name"}, name),
            html("td", {class: "number"}, formatCount(blocks)),
            html("td", {class: "number"}, formatCount(bytes))));
    }
    const columns = {[heading]: "", "Leaked blocks": "number", "Bytes": "number"};
    return html(
        "section", {class: "card wide"}, html("h2", {}, title), listTable(title, columns, body));
}

function leakCards() {
    const totals = Object.fromEntries([
        ...LEAK_KINDS.map(
            kind => [kind, sumAmounts(leaks.sites.filter(site => site.kind === kind))]),
        ...["reachable", "suppressed", "reclaimed"].map(kind => [kind, amountIn(leaks, kind)]),
    ]);
    const cards = [totalTiles(totals), ...leaks.sites.length ? [sitesCard()] : []];
    const leaking = leaks.processes.filter(process => process.leaked_blocks);
    if (leaks.processes.length > 1 && leaking.length)
        cards.push(amountsCard(
            "Processes", "Program",
            leaking.map(
                process =>
                    [`${process.program} (process ${process.pid})`, amountIn(process, "leaked")])));
    if (leaks.suppressions.length)
        cards.push(amountsCard(
            "Suppressions", "Rule",
            leaks.suppressions.map(rule => [`${rule.name} (${rule.file}:${rule.line})`, rule])));
    return cards;
}

function leakVerdict() {
    const where =
        leaks.processes.length > 1 ? ` in ${formatCount(leaks.processes.length)} processes` : "";
    if (!leaks.sites.length)
        return html("p", {id: "summary", class: "clear"}, `No leaks${where}.`);
    return html(
        "p", {id: "summary", class: "alarm"},
        `Leaked ${formatAmount(amountIn(leaks, "leaked"))}, from ${
            formatCount(leaks.sites.length, "site")}.`);
}

function showLeaks() {
    const title = `${leaks.program} (process ${leaks.pid})`;
    const sampled = `One stack was recorded for each ${
        formatBytes(leaks.sample_bytes)}, so sites are estimates; totals are not.`;
    showPage(
        `Besom leaks: ${title}`, html("p", {class: "brand"}, "Besom leaks"), html("h1", {}, title),
        leakVerdict(),
        ...leaks.sample_bytes ? [html("p", {id: "caveat", class: "note"}, sampled)] : [],
        html("div", {class: "cards"}, ...leakCards()));
}

showLeaks();
