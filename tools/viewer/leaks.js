// The page of `besom leaks`. Its data is the JSON report of docs/leaks.md, with frames shared.

/**
 * @typedef {Amount & { kind: string, allocator: string, address: string, pids: number[], stack: number[] }} LeakSite
 *
 * @typedef {object} LeakDetails
 * @property {(Amount & { name: string, file: string, line: number })[]} suppressions
 * @property {LeakSite[]} sites the largest first
 * @property {CallFrame[]} frames
 */

const leaks = /** @type {Omit<Findings, "sites"> & LeakDetails} */ (pageData());
const leakLabels = labelSites(leaks.frames, leaks.sites.map(site => site.stack));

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
    const label = leakLabels[leaks.sites.indexOf(site)];
    return html(
        "details", {class: "site", ...place < ROWS_OPEN_AT_FIRST ? {open: ""} : {}},
        html(
            "summary", {},
            html("span", {class: "kind"}, kindIcon(site.kind), KINDS[site.kind].name), " ",
            html("span", {class: "name"}, html("code", {}, label.name), " ", aside(label.place)),
            " ", html("span", {class: "count note"}, formatCount(site.blocks, "block")), " ",
            html("b", {class: "size"}, formatBytes(site.bytes)),
            sizeBar(site.kind, site.bytes / leaks.sites[0].bytes)),
        html("p", {}, describeSite(site)),
        stackList(site.stack.map(frame => leaks.frames[frame]), label.frame));
}

/** @param {string} word in lower case @returns {(site: LeakSite) => boolean} */
function siteMatcher(word) {
    const isInStack = stackMatcher(leaks.frames, word);
    return site => isInStack(site.stack) || mentions(site.allocator, word);
}

function sitesCard() {
    const rows = html("div", {id: "sites"});
    const list = new FilteredList(rows, {
        items: leaks.sites,
        noun: "site",
        searches: "Function, file or allocator",
        matcher: siteMatcher,
        rowOf: siteRow,
    });
    list.refresh();
    return card(
        {title: "Where the leaks were allocated", controls: [list.controls], wide: true}, rows,
        html("p", {}, list.more));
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
    return card({title, wide: true}, listTable(title, columns, body));
}

function leakCards() {
    const cards = [...findingsCards(leaks), ...leaks.sites.length ? [sitesCard()] : []];
    const leaking = leaks.processes.filter(process => process.leaked_blocks);
    if (leaks.processes.length > 1 && leaking.length)
        cards.push(amountsCard(
            "Processes", "Program",
            leaking.map(process => [processTitle(process), amountIn(process, "leaked")])));
    if (leaks.suppressions.length)
        cards.push(amountsCard(
            "Suppressions", "Rule",
            leaks.suppressions.map(rule => [`${rule.name} (${rule.file}:${rule.line})`, rule])));
    return cards;
}

showPage(
    `Besom leaks: ${processTitle(leaks)}`, ...findingsHeading("leaks", leaks),
    html("div", {class: "cards"}, ...leakCards()));
