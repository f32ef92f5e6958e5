/* Tables as banks, spreadsheets and instruments write them. */
#include "outcome.h"
#include "support/framework.h"

static void a_number_may_carry_a_currency_or_a_unit(void **state) {
    (void)state;
    static const example examples[] = {
        {"x,y\na,$19.99\nb,-$50.00\nc,$-1\nd,31.01\n", "x?2 y=0", {0}},
        {"x,y\na,\" $1,000.00 \"\nb, $(12.40)\nc, $-  \nd,($700.00)\n", "x?2 y=287.6", {0}},
        {"x;y\na;-1.200,00 \x80\nb;2.495,20\xa0\x80\nc; -   \x80\n", "x?2 y=1295.2", {0}},
        {"x;y\na;1\302\240200,50\302\240€\nb;€\302\240\342\210\2220,50\n", "x?2 y=1200", {0}},
        {"x,y\na,EUR 5\nb,6 EUR\nc,EUR-1\n", "x?2 y=10", {0}},
        {"x,y\na,Rs.500\nb,Rs. 1.5\n", "x?2 y=501.5", {0}},
        {"x,y\na,$.50\nb,$1\n", "x?2 y=1.5", {0}},
        {"x;y\na;CHF 1'200.50\nb;CHF 3\n", "x?2 y=1203.5", {0}},
        {"x,y\na,￥１，２００．５\nb,¥－０．５\n", "x?2 y=1200", {0}},
        {"x,y\na,420円\nb,１５０\n", "x?2 y=570", {0}},
        {"x,y\na,120.25\nb,20.25-\nc,1-\nd,\342\200\2239\n", "x?2 y=90", {0}},
        {"x,y\na,12.5%\nb,(2.5%)\nc,nan\n", "x?2 y=nan", {0}},
        {"x,y\na,9.5 m/s²\nb,NA\nc,1e1 m/s²\n", "x?2 y=19.5-1", {0}},
        {"x,y\na,5 apples\nb,6 apples\n", "x?2 y=11", {0}},
        {"(12.40)\n900.00\n50.00\n", "1=937.6", {0}},
        {"$1,234.50\n$2,500.00\n", "1=3734.5", {0}},
        {"cost\n1,234.50\n2,500.00\n", "cost=3734.5", {0}},
        {"12,50 €\n1.000,25 €\n3 €\n", "1=1015.75", {.decimal = ','}},
        {"age sex\n34 M\n28 F\n", "age=62 sex?2", {0}},
        {"cur rate\nUSD 1.5\nGBP 1\n", "cur?2 rate=2.5", {0}},
        {"n\n10\n20\n(2 rows)\n", "n=30-1", {.skip_words = true}},
        {"1,50 €\n2,75 €\n", "!--decimal , or --separator ,", {0}},
        {"mass\n5 kg\n6 kg\n", "mass=11", {0}},
        {"mass unit\n5 kg\n6 kg\n", "mass=11 unit?2", {0}},
        {"      5 g\n      6 m\n", "1=11 2?1", {0}},
    };
    CHECK_EXAMPLES(examples);
}

static void a_column_has_one_unit(void **state) {
    (void)state;
    static const example examples[] = {
        {"x\n$5\n6\n€7\n", "!line 4, column \"x\": \"€7\" doesn't have the unit of \"$5\" on", {0}},
        {"5 kg\n600 g\n", "!line 2, column 1: \"600 g\" doesn't have the unit", {0}},
        {"Body mass\n5 kg\n600 g\n", "!\"600 g\" doesn't have the unit", {0}},
        {"x\n0.05\n5%\n", "!\"0.05\" doesn't have the unit of \"5%\" on line 3", {0}},
        {"x\n12.40DR\n900CR\n", "!\"900CR\" doesn't have the unit", {0}},
        {"x\n1\n2\n3kg\n", "!doesn't have the unit", {.skip_words = true}},
        {"x\n$5\n6%\n", "!doesn't have the unit", {0}},
    };
    CHECK_EXAMPLES(examples);
}

static void thousands_marks_are_read_where_the_column_proves_them(void **state) {
    (void)state;
    static const example examples[] = {
        {"x,y\n\"1,234\",1\n\"1,230.01\",\"2,500\"\n", "x=2464.01 y?3", {0}},
        {"x\ty\na\t1,234\nb\t1,000,000\n", "x?2 y=1001234", {0}},
        {"x;y\na;1,234\nb;1,000,000\n", "x?2 y=1001234", {0}},
        {"x;y\na;1.234\nb;1.000,5\n", "x?2 y=2234.5", {0}},
        {"x;y\na;1.234\nb;1.000,5\nc;1.5\n", "x?2 y?2", {0}},
        {"x;y\na;1 234,5\nb;2 000\n", "x?2 y=3234.5", {0}},
        {"x,y\n\"1,234\",2\n", "x=1234 y=2", {.decimal = '.'}},
        {"x,y\n\"1,234.5\",2\n", "x?2 y=2", {.thousands = WF_NO_THOUSANDS}},
        {"x,y\n\"$1,250\",\"1,2\"\n$750,\"3,4\"\n", "x?2 y=4.6", {0}},
        {"x,y\n\"1,2\",\"52,000\"\n3,\"48,500\"\n", "x=4.2 y?2", {0}},
        {"1 200,50\n2 300,25\n", "!--decimal , --thousands space", {0}},
        {"Rp 15.000\nRp 500\n", "!say so with --decimal . or --thousands .", {0}},
        {"Rp 15.000\nRp 500\n", "1=15500", {.thousands = '.'}},
        {"$3.459\n$3.50\n", "1=6.959", {0}},
        {"ip\tv\ty\n192.168.100.200\t1.10.200\t1.250\n", "ip?2 v?2 y=1.25", {0}},
        {"ip,y\n192.168.100.200,1.5\n", "ip?2 y=1.5", {0}},
    };
    CHECK_EXAMPLES(examples);
}

#define HEADER_OR_NOT "!--header or --no-header"

static void a_first_row_that_could_be_data_is_refused(void **state) {
    (void)state;
    static const example examples[] = {
        {"2026-03-01,ATM,-40\n2026-03-02,1041,-12\n", HEADER_OR_NOT, {0}},
        {"2026-03-01,ATM,-40\n2026-03-02,1041,-12\n",
         "1?1 2?1 3=-52",
         {.header = WF_HEADER_ABSENT}},
        {"2026-03-01,pending\n2026-03-02,5\n", HEADER_OR_NOT, {0}},
        {"5,#N/A,7\n6,3,4\n", HEADER_OR_NOT, {0}},
        {"a,#DIV/0!\nb,3\n", HEADER_OR_NOT, {0}},
        {"a,<5\nb,6\n", HEADER_OR_NOT, {0}},
        {"≥5\n6\n", HEADER_OR_NOT, {0}},
        {"a,5 apples\nb,6 apples\n", HEADER_OR_NOT, {0}},
        {"a,<5 ppm\nb,7 ppm\n", HEADER_OR_NOT, {0}},
        {"a,$5k\nb,7\n", HEADER_OR_NOT, {0}},
        {"5½\n7\n", HEADER_OR_NOT, {0}},
        {"Sales,,\nname,2020,2021\na,1,2\n", HEADER_OR_NOT, {0}},
        {"Sales,,\nname,2020,2021\na,1,2\n", "name?3 2020=1 2021=2", {.header = WF_HEADER_PRESENT}},
        {"land,2024\na,100\nb,1900\nc,7\n", HEADER_OR_NOT, {0}},
        {"land,2023,2024\na,1850,1920\n", HEADER_OR_NOT, {0}},
        {",0\nx,1.5\ny,3.5\n", HEADER_OR_NOT, {0}},
        {"land,x,y\n,2023,2024\na,10,20\n", "!use --skip-lines 1 --header", {0}},
        {"land,x,y\n,(1),(2)\na,10,20\n", "!use --skip-lines 1 --header", {0}},
        {"Rate,1000\nChannels,2\n0.0,1.5\n0.1,2.5\n0.2,3\n", "!with --skip-lines 2", {0}},
        {"a,5 apples\nb,6\n", HEADER_OR_NOT, {0}},
        {"Lee, Kim,5\nAnn,6\nBob,7\n", HEADER_OR_NOT, {0}},
        {"Run 5 of 7\n1 2\n3 4\n", "!use --skip-lines 1", {0}},
        {"land,2022,2021\nA,2,1\n", HEADER_OR_NOT, {0}},
        {"sku,202412,202501\nA,2,1\n", HEADER_OR_NOT, {0}},
        {"year,1,2,3\nA,2,1,9\n", HEADER_OR_NOT, {0}},
        {",(1),(2),(3)\nA,2,1,9\n", HEADER_OR_NOT, {0}},
        {"id,2020,2021\n1,2,3\n", HEADER_OR_NOT, {0}},
        {"id,2020,2021\n1,2,3\n", "id=1 2020=2 2021=3", {.header = WF_HEADER_PRESENT}},
        {"0\n1.5\n2.5\n", HEADER_OR_NOT, {0}},
        {"0\n5\n2.5\n", "1=7.5", {0}},
        {"a,1990,2001\nb,1985,2004\n", "1?1 2=3975 3=4005", {0}},
        {"n,2019 sales,2020 sales\na,1,2\n", "n?2 2019 sales=1 2020 sales=2", {0}},
        {"n,0-9,2024-01\na,1,2\n", "n?2 0-9=1 2024-01=2", {0}},
    };
    CHECK_EXAMPLES(examples);
}

static void preambles_and_rows_of_units_are_skipped(void **state) {
    (void)state;
    static const example examples[] = {
        {"site,depth,heat\n,m,K\na,1.5,280\nb,2.5,281\n", "site?3 depth=4@1 heat=561@1", {0}},
        {"t,v,n\nUTC,m s-1,1\na,1.5,2\n", "t?3 v=1.5 n=2", {0}},
        {"x y z\n[m] (kg)\n1 2 3\n", "x=1 y=2 z=3", {0}},
        {"x,y\nEUR/kWh,-\n1,2\n", "x=1 y=2", {0}},
        {"n,x,y\n,$000,£m\na,1,2\n", "n?3 x=1 y=2", {0}},
        {"x,y,n\nA,(pending),1\nB,38,2\nC,40,5\n", "x?2 y?2 n=8", {0}},
        {"day,rain,t\n2026-01-01,T,\n2026-01-02,0.2,3\n", "day?2 rain?2 t=3-1@1", {0}},
        {"id,size,n\n1,M,1\n2,38,2\n3,40,5\n", "id=6 size?2 n=8", {0}},
        {"x,y\na,($5.00 USD)\nb,5\nc,6\n", "x?2 y?2", {0}},
        {"x,y\na,1000\nb,200\n\nday,y\n2024-01-01,5\n", "x?2 y?5", {0}},
        {"x,y\nm,oops\n1,2\n", "x?2 y?2", {0}},
        {"Konto;4711;\nSaldo;500,00;\n;;\nTag;Text;Betrag\n01.03.2026;Miete;-612,40\n",
         "Tag?5 Text?5 Betrag=-612.4",
         {0}},
        {"Account,Giro\nOpening,500\n\nDate,Amount\n2026-03-01,7\n", "Date?5 Amount=7", {0}},
        {"x,y\na,5\n\nx,y\nb,6\n", "x?2 y?4", {0}},
        {"x,y,z\na,5,\n\nb,no,none\nc,6,7\n", "x?2 y?4 z?4", {0}},
    };
    CHECK_EXAMPLES(examples);
}

#define SUBTOTALS "x,n\na,5\nb,10\nSubtotal,15\nc,20\nSous-total,20\n\"Grand total:\",35\n"

static void a_total_is_never_counted_on_a_guess(void **state) {
    (void)state;
    static const example examples[] = {
        {"x,n\na,0.1\nb,0.2\nTOTAL,0.30\nPrinted on Monday\n", "x?2 n=0.3-1@1", {0}},
        {"x,n\nTotal,15\na,5\nb,10\n", "x?3 n=15@1", {0}},
        {"n,x\n5,a\n10,b\n15,** Итого **\n", "n=15 x?2", {0}},
        {"id,n\n1,5\n2,10\n合計額,15\n", "id=3 n=15", {0}},
        {"x,n\na,$5\nb,$10\nSum,15\n", "x?2 n=15", {0}},
        {"x,n\na,0.1\nb,0.2\nTotal,0.30000000000000001\n", "!is not the sum of the others", {0}},
        {"x,n,m\na,1,2\nb,1,4\nTotal,2,3\n", "!line 4: the row \"Total\"", {0}},
        {"x,n\na,5\nClosing balance on 31 March,505\n", "!--totals skip", {0}},
        {"x,n\nDeposit,500\nBalance transfer,500\n", "!could be a total or data", {0}},
        {"x,n\na,2\nb,3\nNew Balance,5\n", "!could be a total or data", {0}},
        {"d,x,n\n1/2/26,a,2\n1/3/26,b,3\n1/4/26,Total Wine,5\n", "!could be a total or data", {0}},
        {"x,n\na,2\nb,3\nAccount Total (USD),5\n", "x?2 n=5", {0}},
        {"x,n\na,2\nb,3\nMonatssumme,5\n", "x?2 n=5", {0}},
        {"x,n\na,2\nb,3\nAll,5\n", "x?2 n=5", {0}},
        {"x,n\nAll,9\na,2\nb,3\n", "!could be a total or data", {0}},
        {"| x | n |\n| a | 2 |\n| b | 3 |\n|*  | 5 |\n", "1=0-2 x?2 n=5", {0}},
        {"n,x\n2,*\n3,All\n", "n=5 x?2", {0}},
        {"x,n\nColgate Total,4\na,3\nb,1\n", "!could be a total or data", {0}},
        {"x,n\na,1\nb,2\nSub Total Jan,3\n", "x?2 n=3", {0}},
        {"n\n1\n2\nTotal\n3\n", "!with any total that it labels", {0}},
        {SUBTOTALS,
         "!line 4: 3 rows, labelled \"Subtotal\", \"Sous-total\", \"Grand total:\",",
         {0}},
        {SUBTOTALS, "x?2 n=35@2", {.totals = WF_TOTALS_SKIP}},
        {SUBTOTALS, "x?2 n=105", {.totals = WF_TOTALS_COUNT}},
        {"x,n\nDim sum,5\nTotally,6\ntotal_cost,7\nTotal,\n", "x?2 n=18-1", {0}},
        {"n\n5\n10\nTotal: 15\n", "!--totals skip", {0}},
        {"n\n5\n10\nTotal: 15\n", "n=15", {.totals = WF_TOTALS_SKIP}},
        {"x n\na 5\nb 6\nc 7\nGrand total 18\n", "!--totals skip", {0}},
        {"x n\na 5\nb 6\nc 7\nGrand total 18\n", "x?2 n=18", {.totals = WF_TOTALS_SKIP}},
    };
    CHECK_EXAMPLES(examples);
}

static void a_comment_that_could_be_a_row_is_refused(void **state) {
    (void)state;
    static const example examples[] = {
        {"x,n\n#1001,5\n#1002,6\n", "!line 2: the row \"#1001\" could be data or a comment", {0}},
        {"x,n\na,1\n# of orders,4\n", "!line 3", {0}},
        {"x,n\na,1\n# of orders,4\n", "x?2 n=5", {.comments = WF_SYMBOL_PLAIN}},
        {"x,n\na,1\n# of orders,4\n", "x?2 n=1", {.comments = WF_SYMBOL_SPECIAL}},
        {"x,n,note\n#1 fan,5\nb,6,x\nc,7\n", "!line 2", {0}},
        {"#ff0000,5\nblue,6\n", "!line 1", {0}},
        {"#1001,5\n#1002,6\n", "!every row starts with #", {0}},
        {"#1001,5\n#1002,6\n", "1?1 2=11", {.comments = WF_SYMBOL_PLAIN}},
        {"#rate,9\nx,n\na,1\n#Total,1\n# a note, of sorts\n", "x?3 n=1", {0}},
        {"year,n\n2020,5\n#2021,6\n", "year=2020 n=5", {0}},
        {"day,n\n2026-01-01,5\n#2026-01-02,6\n", "day?2 n=5", {0}},
        {"x,n\n1,1\n#WERT!,2\n#NV,3\n#SPILL!,4\n#####,5\n", "x?3 n=15", {0}},
        {"n\n1\n#####\n", "!line 3", {0}},
        {"#####\n# n\n#####\n1\n", "1=1", {0}},
    };
    CHECK_EXAMPLES(examples);
}

#define INCHES "x\tn\na\t10\n\"Untitled\t20\nb\t30\nMix 12\"\t40\n"

static void quotes_that_swallow_rows_are_refused(void **state) {
    (void)state;
    static const example examples[] = {
        {INCHES, "!line 3: a quote opens a cell that swallows whole rows", {0}},
        {INCHES, "x?2 n=100", {.quotes = WF_SYMBOL_PLAIN}},
        {INCHES, "x?2 n=50", {.quotes = WF_SYMBOL_SPECIAL}},
        {"n,x\n1,a\n2,\"b\n3,c\"\n", "!line 3: a quote opens a cell that swallows", {0}},
        {"n,x,note\n5,\"a\n6,b\"\n7,d,x\n", "!swallows", {0}},
        {"x,n\na,1\n\"b,2\n", "!--quote none", {0}},
        {"x,n\na,1\n\"b,2\n", "x?2 n=3", {.quotes = WF_SYMBOL_PLAIN}},
        {"id,x,n\n1,\"12 High St,\nBath, 4711\",5\n", "id=1 x?2 n=5", {0}},
    };
    CHECK_EXAMPLES(examples);
}

static void a_named_encoding_is_converted(void **state) {
    (void)state;
    static const char post[] = "x|n|yen|note\na|1|100|\nb|1|100|\n\x83\x7c|2|2400|\n";
    static const example examples[] = {
        {post, "!line 4: this is not UTF-8", {0}},
        {post, "x?2 n=4 yen=2600 note=0-3", {.encoding = "CP932"}},
        {"x|n\ncaf\xe9|1\n", "x?2 n=1", {0}},
        {"\xf6\xe5\xed\xe0\n1\n", "цена=1", {.encoding = "windows-1251"}},
        {"\xef\xbb\xbf"
         "1\n2\n",
         "1=3",
         {.encoding = "latin1"}},
        {"x,n\n\x81,1\n", "x?2 n=1", {.encoding = "CP1252"}},
        {"1\n23", "1=24", {.encoding = "CP1258"}},
        {"1\n", "!there is no encoding \"klingon\"", {.encoding = "klingon"}},
        {"1\n", "!there is no encoding", {.encoding = "ascii//IGNORE"}},
    };
    CHECK_EXAMPLES(examples);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_number_may_carry_a_currency_or_a_unit),
        cmocka_unit_test(a_column_has_one_unit),
        cmocka_unit_test(thousands_marks_are_read_where_the_column_proves_them),
        cmocka_unit_test(a_first_row_that_could_be_data_is_refused),
        cmocka_unit_test(preambles_and_rows_of_units_are_skipped),
        cmocka_unit_test(a_total_is_never_counted_on_a_guess),
        cmocka_unit_test(a_comment_that_could_be_a_row_is_refused),
        cmocka_unit_test(quotes_that_swallow_rows_are_refused),
        cmocka_unit_test(a_named_encoding_is_converted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
